import type { LetterSummary } from '../../../lib/operator/protocol.ts'
import { archivePrefix } from '../../../lib/settings.ts'
import { nameOf } from '../journal.ts'
import { CONSUMER, type Simulation } from '../world/simulation.ts'

/** Once the sweep has run, neither the archive nor its row holds anything of an erased letter's content. */
export function checkErasures({ journal, world, replay }: Simulation, letters: LetterSummary[]): void {
  const { archive: Bucket, table: TableName } = replay.settings
  const confirmed = journal.operatorCalls.flatMap(
    ({ request, answer }) => (request.action === 'erase' && answer?.letters) || [],
  )
  for (const { id, erased } of letters) {
    const message = journal.messages.get(id)
    if (!erased) {
      if (confirmed.some((letter) => letter.id === id)) journal.find('not_erased', `${nameOf(message)} is back.`)
      continue
    }
    const { Contents } = world.s3.operations.ListObjectsV2({ Bucket, Prefix: `${archivePrefix(CONSUMER)}${id}/` })
    const { Item } = world.dynamodb.operations.GetItem({ TableName, Key: { pk: { S: `${CONSUMER}#message#${id}` } } })
    if (message.erasures.length === 0) journal.find('lost', `${nameOf(message)} is erased, and nobody asked for that.`)
    if (Contents.length > 0) journal.find('not_erased', `${nameOf(message)} is still in the archive.`)
    if (JSON.stringify(Item).includes(message.event.subject))
      journal.find('not_erased', `The row of ${nameOf(message)} has its subject.`)
  }
}
