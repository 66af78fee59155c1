import type { Aws } from '../aws/connect.ts'
import { type Content, digestOf, type Message, sizeOf } from '../message/message.ts'
import { DAY, QUEUE_RETENTION_MS, rowPrefix, SECOND } from '../settings.ts'
import { archiveMessage } from './archive.ts'
import { followVerdict, withDeath } from './letter.ts'
import { groupOf } from './letter-group.ts'
import type { Letter, MessageRow } from './message-row.ts'
import { changeRow } from './message-rows.ts'
import { FORMAT } from './rows.ts'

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

/** The row of a dead message, once that message is in the archive. */
export function withLetter(row: MessageRow, message: Message, now: number): MessageRow {
  const { cause } = row
  if (!cause) throw new Error(`Message ${row.id} cannot become a letter before its cause is recorded.`)
  const { sentAt, groupId, sequence } = message
  const letter: Letter = {
    status: 'open',
    group: groupOf(row.consumer, cause),
    deaths: 0,
    firstDiedAt: cause.at,
    diedAt: cause.at,
    openedAt: cause.at,
    sentAt,
    groupId,
    sequence,
    bytes: sizeOf(message),
    edit: row.fix?.edits.at(-1),
    history: [],
  }
  // Another copy of the message may have finished since this one died.
  return followVerdict(withDeath({ ...row, cause, letter }, cause.at), now)
}

/**
 * Whether a carrier or a cause attribute tells the truth about which message it is. Anyone who may send to a queue can
 * write either. `message` is absent where it only points into the archive.
 */
export function matchesRow(
  { generation, message }: { generation: number; message?: Content },
  row: MessageRow,
): boolean {
  if (generation > row.generation) return false
  if (!message) return row.letter !== undefined || row.archived !== undefined
  const digest = digestOf(message)
  return digest === row.digest || editsOf(row).includes(digest)
}

/** The names of all the fixes that it has been given. */
export function editsOf({ fix, letter }: MessageRow): string[] {
  return [...new Set([...(fix?.edits ?? []), ...(letter?.history.flatMap(({ edit }) => edit ?? []) ?? [])])]
}

function filedKeyOf(consumer: string, content: Content): string {
  return `${rowPrefix(consumer)}filed#${digestOf(content)}`
}

/**
 * A message with no room for a cause reaches the DLQ with nothing to say whose it is. So the consumer files that
 * letter itself, and writes this row, which tells the collector that the copy in the DLQ is no new letter.
 */
export async function markAsFiled(aws: Aws, consumer: string, content: Content): Promise<void> {
  const expiresAt = Math.ceil((aws.host.now() + QUEUE_RETENTION_MS + DAY) / SECOND)
  await aws.table.put({ pk: filedKeyOf(consumer, content), format: FORMAT, expiresAt })
}

export async function isMarkedAsFiled(aws: Aws, consumer: string, content: Content): Promise<boolean> {
  return (await aws.table.get(filedKeyOf(consumer, content))) !== undefined
}
