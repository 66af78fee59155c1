import type { OperatorContext } from './context.ts'
import { tendIncidents } from './incidents/tend.ts'

/** The round that is made every minute. `incidents` is how many are open after it. */
export async function tick(context: OperatorContext): Promise<{ incidents: number }> {
  return { incidents: await tendIncidents(context) }
}
