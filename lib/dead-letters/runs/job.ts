import type { OperatorContext } from '../context.ts'
import type { Order } from './stored-order.ts'
import type { Progress } from './stored-run.ts'

/** One run, as an invocation works on it. */
export interface Job {
  context: OperatorContext
  runId: string
  order: Order
  progress: Progress
}
