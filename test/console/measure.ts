// Times the console with many letters and with the largest body: npx tsx test/console/measure.ts [LETTERS]
import '../offline.ts'
import { startConsole } from '../../lib/console/server.ts'
import { largestBody, product, startShop, times } from './shop.ts'
import { timeConsole } from './timings.ts'

const LETTERS = Number(process.argv[2] ?? 50_000)

const { cloud, listing } = await startShop({}, { batchSize: 100 })
const largest = await listing.send(largestBody())
await times(LETTERS - 1, async (index) => {
  await listing.send(product(`gone-${index}`))
  if (index % 1000 !== 999 && index !== LETTERS - 2) return
  await cloud.settle()
  let status = await cloud.operate()
  while (status.intake.left > 0 || status.countsBehind) status = await cloud.operate()
  console.error(`${Math.round(process.uptime())} s: ${status.summary}`)
})

const server = await startConsole({ operate: cloud.operate, port: 0 })
try {
  console.table(await timeConsole(server.url, largest))
} finally {
  await server.close()
  await cloud.stop()
}
