import type { Aws } from '../aws/connect.ts'
import type { Message } from '../message/message.ts'
import { fileLetter } from '../store/filing.ts'
import { isLetter, withReplay } from '../store/letter.ts'
import type { MessageRow } from '../store/message-row.ts'
import { changeRow } from '../store/message-rows.ts'

/**
 * SQS's "Start DLQ redrive" has sent a dead message back, with its cause attributes and a new SQS id. Recording that as
 * a replay of its letter keeps it one letter, with one key. Doing so twice changes nothing.
 */
export async function recordRedrive(aws: Aws, row: MessageRow, message: Message, diedIn: number): Promise<MessageRow> {
  if (row.generation !== diedIn || row.verdict?.action !== 'dead-letter') return row
  const filed = await fileLetter(aws, row, { ...message, ...row.origin })
  return changeRow(aws, filed, (current) =>
    isLetter(current) && current.generation === diedIn && current.letter.status === 'open'
      ? withReplay(current, { at: aws.host.now(), reason: "SQS's own redrive" })
      : undefined,
  )
}
