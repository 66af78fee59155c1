/**
 * Finds the next page of an erasure. Erasing a FIFO message lets those behind it run, so an erasure goes in stages:
 * blocked messages, then those that are being retried, then letters. No page or crash frees a message that is to go.
 */

import { positionOf } from '../../store/letter-index.ts'
import { LETTER_STATUSES, type MessageRow } from '../../store/message-row.ts'
import { type ListedRow, listedRowOf, MESSAGE_STATUSES, type MessageStatus, statusOf } from '../../store/waiting.ts'
import type { EraseAnswer, EraseRequest } from '../api/erase.ts'
import type { BodiesRead } from '../api/fields.ts'
import { failedById, snapshot } from '../collect/refresh.ts'
import type { OperatorContext } from '../context.ts'
import { cursorAt, positionIn } from '../partitions.ts'
import { rowMatches } from '../query/filter.ts'
import { readListed } from '../query/rows.ts'
import { nextMatches, pageDeadline } from '../query/search.ts'
import { LIMITS, Refusal } from '../refusal.ts'
import { filterWithRun } from '../runs/run-filter.ts'
import { timeOf } from '../wording.ts'

const STAGES: (readonly MessageStatus[])[] = [['blocked'], ['retrying'], LETTER_STATUSES]

type Selected = { ids: string[] } & Pick<EraseAnswer, 'next' | 'asOf' | 'intake' | keyof BodiesRead>

/** Where an erasure has come to. Without a position, it is at the start of the stage. */
interface Place {
  stage: number
  position?: string
}

export function selectPage(context: OperatorContext, request: EraseRequest): Promise<Selected> {
  return request.ids ? pageOfIds(context, request.ids, request) : pageOfMatches(context, request)
}

/** The rows of each stage, in the order in which they are to be erased. */
export function inStages(rows: MessageRow[]): MessageRow[][] {
  return STAGES.map((_, stage) => rows.filter((row) => stageOf(listedRowOf(row)) === stage))
}

function stageOf(listed: ListedRow | undefined): number {
  return STAGES.findIndex((statuses) => statuses.includes(listed ? statusOf(listed) : 'discarded'))
}

async function pageOfIds(context: OperatorContext, named: string[], { limit = LIMITS.page, next }: EraseRequest) {
  const from = placeIn(next)
  const { letters, intake } = await failedById(context, named, (row) => ({
    id: row.id,
    stage: stageOf(row),
    position: positionOf(row),
  }))
  const sortKey = ({ stage, position = '' }: Place) => `${stage}${position}`
  const rest = letters
    .filter((each) => sortKey(each) > sortKey(from))
    .sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))
  return {
    ids: rest.slice(0, limit).map(({ id }) => id),
    next: cursorFor(rest.length > limit ? rest[limit - 1] : undefined),
    asOf: timeOf(context.began),
    intake,
  }
}

async function pageOfMatches(context: OperatorContext, { where, asOf, limit = LIMITS.page, next }: EraseRequest) {
  const from = placeIn(next)
  const isAny = (where?.status ?? 'any') === 'any'
  const { filter, intake } = await snapshot(context, asOf, async (asOf) => {
    const asked = await filterWithRun(context, where, { status: 'any', asOf })
    return { ...asked, statuses: isAny ? [...MESSAGE_STATUSES] : asked.statuses, erasable: true }
  })
  const deadline = pageDeadline(context, filter)
  const ids: string[] = []
  const read: BodiesRead = {}
  const page = (goOnFrom?: Place) => ({ ids, next: cursorFor(goOnFrom), ...read, asOf: timeOf(filter.asOf), intake })

  for (const [stage, ofStage] of STAGES.entries()) {
    const statuses = filter.statuses.filter((status) => ofStage.includes(status))
    if (stage < from.stage || statuses.length === 0) continue
    if (ids.length === limit) return page({ stage })
    const search = { after: stage === from.stage ? from.position : undefined, expected: limit - ids.length }
    const found = await nextMatches(context, { ...filter, statuses }, search, deadline)
    const rows = await readListed(context, found.candidates)
    ids.push(...rows.filter((row) => rowMatches(row, filter)).map(({ id }) => id))
    for (const count of ['searched', 'unread'] as const) {
      if (found.read[count] !== undefined) read[count] = (read[count] ?? 0) + found.read[count]
    }
    if (found.goOnFrom) return page({ stage, position: found.goOnFrom })
  }
  return page()
}

function cursorFor(place: Place | undefined): string | undefined {
  return place && `${place.stage}.${cursorAt(place.position) ?? ''}`
}

function placeIn(next = '0.'): Place {
  const [, stage, cursor] = /^(\d)\.(.*)$/.exec(next) ?? []
  if (!STAGES[Number(stage)]) {
    throw new Refusal('"next" is not one that an erasure gave. Copy it from the page before, or leave it out.')
  }
  return { stage: Number(stage), position: positionIn(cursor || undefined) }
}
