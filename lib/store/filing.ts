import type { Aws } from '../aws/connect.ts'
import { type Content, digestOf, type Message } from '../message/message.ts'
import { DAY, QUEUE_RETENTION_MS, rowPrefix } from '../settings.ts'
import type { MessageRow } from './message-row.ts'
import { expiryAt, FORMAT } from './rows.ts'

/** The message that a carrier or a cause attribute says it stands for. */
export interface Reference {
  id: string
  generation: number
  /** Absent if it only points into the archive. */
  message?: Message
}

/** Whether the reference tells the truth. Anyone who may send to a queue can write one. */
export function matchesRow({ generation, message }: Reference, row: MessageRow): boolean {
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
  const expiresAt = expiryAt(aws.host.now() + QUEUE_RETENTION_MS + DAY)
  await aws.table.put({ pk: filedKeyOf(consumer, content), format: FORMAT, expiresAt })
}

export async function isMarkedAsFiled(aws: Aws, consumer: string, content: Content): Promise<boolean> {
  return (await aws.table.get(filedKeyOf(consumer, content))) !== undefined
}
