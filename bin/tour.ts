// Runs the examples on the local AWS, and tells what happens to each message.
import { say } from './tour/screen.ts'

// The lockfile pins a release that supports this Node. The SDK warns as it loads, so the examples are loaded after.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true'

say(
  'Four example consumers on a local stand-in for AWS. The clock (minutes:seconds) is virtual, so waits pass at once.',
)

try {
  await (await import('./tour/product-listing.ts')).tour()
  await (await import('./tour/contract-activation.ts')).tour()
  await (await import('./tour/outage.ts')).tour()
  await (await import('./tour/orders.ts')).tour()
} catch (error) {
  console.error(`\nThe tour failed. ${error instanceof Error ? error.message : error}`)
  process.exitCode = 1
}
