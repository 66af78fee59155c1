import { AsyncLocalStorage } from 'node:async_hooks'

type Report = (error: unknown) => void

const isFunctionProcess = process.env.AWS_LAMBDA_FUNCTION_NAME !== undefined
const reportInScope = new AsyncLocalStorage<Report>()
let latestReport: Report | undefined

/**
 * Runs `work`. If a promise that it started is rejected with nothing awaiting it, even after `work` has ended, the error
 * goes to `report`. Node would end the process instead, and every other message in the batch would repeat its effect.
 */
export function reportingStrayRejections<Result>(report: Report, work: () => Result): Result {
  // In any other process, such as a test runner's, they are that program's business.
  if (!isFunctionProcess) return work()
  if (!latestReport) {
    removeRuntimeListener()
    process.on('unhandledRejection', (error) => (reportInScope.getStore() ?? latestReport)?.(error))
  }
  latestReport = report
  return reportInScope.run(report, work)
}

/**
 * Lambda's runtimes before Node.js 24 listen in order to end the process. Their listener has no name, so it is told
 * from a team's by the error that it constructs.
 */
function removeRuntimeListener(): void {
  for (const listener of process.listeners('unhandledRejection')) {
    if (String(listener).includes('.UnhandledPromiseRejection(')) process.off('unhandledRejection', listener)
  }
}
