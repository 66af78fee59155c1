import type { Aws } from '../aws/connect.ts'
import { hasStatus } from '../aws/transport.ts'
import { fromStored, type Message, toStored } from '../message/message.ts'
import { archivePrefix } from '../settings.ts'
import type { RowKey } from './message-rows.ts'
import { checkFormat, FORMAT } from './rows.ts'

function keyOf({ consumer, id }: RowKey, edit = 'original'): string {
  return `${archivePrefix(consumer)}${id}/${edit}.json`
}

/** Stores a letter's original, or the edit of that name. Neither is ever overwritten. */
export function archiveMessage(aws: Aws, consumer: string, message: Message, edit?: string): Promise<void> {
  const object = JSON.stringify({ format: FORMAT, message: toStored(message) })
  return aws.archive.create(keyOf({ consumer, id: message.id }, edit), object)
}

/** The original and every edit, even one that no row names. */
export function deleteArchived(aws: Aws, { consumer, id }: RowKey): Promise<void> {
  return aws.archive.deleteUnder(`${archivePrefix(consumer)}${id}/`)
}

export function deleteOriginal(aws: Aws, key: RowKey): Promise<void> {
  return aws.archive.delete(keyOf(key))
}

export async function readArchived(aws: Aws, letter: RowKey, edit?: string): Promise<Message> {
  const key = keyOf(letter, edit)
  const { format, message } = JSON.parse(await aws.archive.read(key))
  checkFormat(key, format)
  return fromStored(message)
}

/** Nothing, if the bucket's retention has removed it. */
export function readIfArchived(aws: Aws, letter: RowKey, edit?: string): Promise<Message | undefined> {
  return readArchived(aws, letter, edit).catch((error) => {
    if (hasStatus(error, 404)) return undefined
    throw error
  })
}
