import { invoke } from '../../aws/lambda.ts'
import { AwsError } from '../../aws/transport.ts'
import type { Rehearsal, RehearsalRequest, RehearsalResponse } from '../../message/rehearsal.ts'
import { SECOND } from '../../settings.ts'
import type { OperatorContext } from '../context.ts'
import { messageOf } from '../refusal.ts'

type Messages = RehearsalRequest['messages']

/** Two of these must fit in a run's lease: one for a batch that hangs, and one for the message that hangs it. */
const TIMEOUT_MS = 10 * SECOND

/**
 * Asks a consumer what a replay of each message would do. If the invocation crashes or hangs, the messages are tried
 * one at a time, and the answer ends with the first that fails alone. The caller asks again about the rest.
 */
export async function askConsumer(
  context: OperatorContext,
  functionArn: string,
  messages: Messages,
): Promise<Rehearsal[]> {
  async function ask(some: Messages, tries: number): Promise<Rehearsal[] | Error> {
    const request: RehearsalRequest = { 'reprieve.rehearse': 1, messages: some }
    let answer: RehearsalResponse | null
    try {
      answer = await invoke(context.call, functionArn, request, { timeoutMs: TIMEOUT_MS, tries })
    } catch (error) {
      if (error instanceof Error) return error
      throw error
    }
    if (answer && 'outage' in answer) throw new Error(`${functionArn} failed: ${answer.outage}`)
    if (answer?.rehearsals?.length === some.length) return answer.rehearsals
    throw new Error(`${functionArn} did not answer the dry run. Its handler must be the one that consumer() returns.`)
  }

  const together = await ask(messages, 1)
  if (Array.isArray(together)) return together
  // A function that fails with no message at all is at fault itself.
  const empty = await ask([], 3)
  if (!Array.isArray(empty)) throw empty

  const answers: Rehearsal[] = []
  for (const message of messages) {
    const alone = await ask([message], 1)
    if (Array.isArray(alone)) {
      answers.push(...alone)
      continue
    }
    if (alone instanceof AwsError && alone.name !== 'TimeoutError') throw alone
    const reason = `The consumer crashed or hung while it checked this letter. ${messageOf(alone)}`
    return [...answers, { id: message.id, outcome: 'unchecked', reason }]
  }
  return answers
}
