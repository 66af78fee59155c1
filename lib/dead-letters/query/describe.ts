import { type ErrorReport, titleOf } from '../../message/error-report.ts'
import { toStored } from '../../message/stored.ts'
import { excerpt } from '../../message/text.ts'
import { readIfArchived } from '../../store/archive.ts'
import type { LetterRow } from '../../store/letter.ts'
import type { Desk } from '../desk.ts'
import { payloadPointerOf } from '../fix/payload.ts'
import type { LetterDetail, LetterSummary } from '../protocol.ts'
import { whyForceIsNeeded } from '../runs/force.ts'
import { timeOf } from '../wording.ts'

export function errorLineOf(error: ErrorReport): string {
  return error.message ? `${titleOf(error)}: ${excerpt(error.message, 200)}` : titleOf(error)
}

export function summaryOf({ id, consumer, generation, letter, cause }: LetterRow): LetterSummary {
  return {
    id,
    consumer,
    status: letter.status,
    class: letter.group.class,
    group: letter.group.id,
    error: errorLineOf(cause.error),
    paths: cause.paths,
    subject: cause.subject,
    eventType: cause.eventType,
    consumerVersion: cause.consumerVersion,
    attempts: cause.attempts,
    replays: generation,
    edited: letter.edit !== undefined,
    firstDiedAt: timeOf(letter.firstDiedAt),
    diedAt: timeOf(letter.diedAt),
  }
}

export async function detailOf(desk: Desk, row: LetterRow): Promise<LetterDetail> {
  const { letter, cause } = row
  const [original, edited] = await Promise.all([
    readIfArchived(desk, row),
    letter.edit ? readIfArchived(desk, row, letter.edit) : undefined,
  ])
  return {
    ...summaryOf(row),
    cause: timed(cause),
    body: original?.body ?? '',
    expired: original ? undefined : true,
    editedBody: edited?.body,
    attributes: original ? toStored(original).attributes : {},
    payloadAt: payloadPointerOf((edited ?? original)?.body ?? '', cause),
    history: letter.history.map(timed),
    attempts: row.history.map(({ token: _, ...attempt }) => timed(attempt)),
    sentAt: timeOf(letter.sentAt),
    groupId: letter.groupId,
    traceHeader: original?.traceHeader,
    needsForce: letter.status === 'open' ? whyForceIsNeeded(row, desk.host.now()) : undefined,
  }
}

function timed<Stored extends { at: number }>({ at, ...rest }: Stored) {
  return { at: timeOf(at), ...rest }
}
