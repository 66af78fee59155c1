import { SECOND } from '../settings.ts'
import type { Call } from './call.ts'

/** A whole account shares 40 calls a second, and they run out during an incident, when many functions start at once. */
const PATIENT = { persistMs: 4 * SECOND }

/** The values of the parameters directly under a path. */
export async function parametersUnder(call: Call, Path: string): Promise<string[]> {
  type Page = { Parameters?: { Value: string }[]; NextToken?: string }
  const values: string[] = []
  let NextToken: string | undefined
  do {
    const page: Page = await call<Page>('ssm', 'GetParametersByPath', { Path, NextToken }, PATIENT)
    values.push(...(page.Parameters ?? []).map(({ Value }) => Value))
    NextToken = page.NextToken
  } while (NextToken)
  return values
}
