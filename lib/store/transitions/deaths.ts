/** How a dead message becomes a letter. */

import type { Aws } from '../../aws/connect.ts'
import type { Cause } from '../../message/cause.ts'
import type { Message } from '../../message/message.ts'
import { archiveMessage } from '../archive.ts'
import type { Reference } from '../filing.ts'
import { followVerdict, withLetter, withReplay } from '../letter.ts'
import type { MessageRow } from '../message-row.ts'
import { changeLetter, changeRow } from '../message-rows.ts'
import { needsLetter } from '../where.ts'

/** For a message that reached a DLQ with no verdict. It keeps any copy that is still on its way from running. */
export const FOUND_DEAD = { action: 'dead-letter', why: 'queue-limit' } as const

/** Makes a dead message a letter: first the archive, then the index. Doing it twice changes nothing. */
export async function fileLetter(aws: Aws, row: MessageRow, message: Message): Promise<MessageRow> {
  if (row.letter) return row
  await archiveMessage(aws, row.consumer, message)
  return changeRow(aws, row, (current) => {
    // If another copy has succeeded meanwhile, the row has dropped its cause, and with it the subject.
    const cause = current.verdict?.action === 'finish' ? row.cause : current.cause
    return current.letter ? undefined : withLetter({ ...current, cause }, message, aws.host.now())
  })
}

/** For a message that was found in a consumer's DLQ, and is in the archive. `causeOf` is asked if the row has no verdict. */
export function recordCollected(aws: Aws, seen: MessageRow, found: Reference, causeOf: (row: MessageRow) => Cause) {
  const { generation, message } = found
  return changeRow(aws, seen, (row) => {
    if (!isNewDeath(row, generation)) return undefined
    const dead = needsLetter(row) ? row : { ...row, cause: causeOf(row), mark: undefined, verdict: FOUND_DEAD }
    return message && !dead.letter ? withLetter(dead, message, aws.host.now()) : followVerdict(dead, aws.host.now())
  })
}

/** False for a second copy of one death, and for a stray copy of a message that has since finished or been replayed. */
export function isNewDeath(row: MessageRow, diedIn: number): boolean {
  const { generation, verdict, letter } = row
  if (diedIn !== generation) return false
  if (needsLetter(row)) return !letter
  return verdict === undefined || verdict.action === 'retry'
}

/**
 * SQS's "Start DLQ redrive" has sent a dead message back, with its cause attributes and a new SQS id. Recording that as
 * a replay of its letter keeps it one letter, with one key. Doing so twice changes nothing.
 */
export async function recordRedrive(
  aws: Aws,
  row: MessageRow,
  { generation, message }: Reference,
): Promise<MessageRow> {
  if (!message || row.generation !== generation || row.verdict?.action !== 'dead-letter') return row
  return changeLetter(aws, await fileLetter(aws, row, { ...message, ...row.origin }), (current) =>
    current.generation === generation && current.letter.status === 'open'
      ? withReplay(current, { at: aws.host.now(), reason: "SQS's own redrive" })
      : undefined,
  )
}
