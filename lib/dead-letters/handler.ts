import { SECOND } from '../settings.ts'
import type { LetterRow } from '../store/letter.ts'
import { collect, isComplete } from './collect/collect.ts'
import { catchUp } from './counters/catch-up.ts'
import { removedConsumers } from './counters/removed-consumers.ts'
import { type Desk, type LambdaContext, openDesk, ownersNamed } from './desk.ts'
import type { Action, Actions, AnswerTo, ListRequest, RehearsalAnswer, Request } from './protocol.ts'
import { letterById } from './query/by-id.ts'
import { deathsOverTime } from './query/deaths.ts'
import { detailOf, summaryOf } from './query/describe.ts'
import { countByStatus } from './query/filter.ts'
import { pageOfGroups } from './query/groups.ts'
import { pageOfLetters } from './query/pages.ts'
import { readRequest } from './request.ts'
import { cancelRun, resumeRun, startRun } from './runs/control.ts'
import { rehearse } from './runs/rehearse.ts'
import { pageOfRuns, reportOn } from './runs/reports.ts'
import { filterWithRun } from './runs/run-filter.ts'
import { requireRun } from './runs/stored-run.ts'
import { status } from './status.ts'
import { sweep } from './sweep.ts'
import { timeOf } from './wording.ts'

type Answer = Actions[Action]['answer'] | RehearsalAnswer

/** The replay function. `protocol.ts` says what it is asked and what it answers. */
export function handler<const Asked>(event: Asked, context: LambdaContext): Promise<AnswerTo<Asked>>
export async function handler(event: unknown, context: LambdaContext): Promise<Answer> {
  const request = readRequest(event)
  const desk = await openDesk(context)
  return answer({ ...desk, removed: await removedConsumers(desk) }, request)
}

async function answer(desk: Desk, request: Request): Promise<Answer> {
  switch (request.action) {
    case 'status':
      return status(desk, await collectAndCount(desk))
    case 'groups': {
      ownersNamed(desk, request.where?.consumer)
      const freshness = await collectAndCount(desk)
      return { ...(await pageOfGroups(desk, request)), ...freshness }
    }
    case 'deaths': {
      const freshness = await collectAndCount(desk)
      return { ...(await deathsOverTime(desk, request)), ...freshness }
    }
    case 'list':
      return listLetters(desk, request, summaryOf)
    case 'export':
      return listLetters(desk, request, (row) => detailOf(desk, row))
    case 'count': {
      const filter = await filterWithRun(desk, request.where, { asOf: request.asOf })
      const intake = await collectFirst(desk)
      const counts = await countByStatus(desk, filter, desk.deadline(20 * SECOND))
      return { ...counts, exact: counts.exact && isComplete(intake), asOf: timeOf(filter.asOf), intake }
    }
    case 'show':
      return detailOf(desk, await letterById(desk, request.id))
    case 'replay':
      return request.dryRun ? rehearse(desk, request) : startRun(desk, request)
    case 'discard':
    case 'restore':
      return startRun(desk, request)
    case 'progress':
      return reportOn(desk, await requireRun(desk, request.runId))
    case 'resume':
      return resumeRun(desk, request)
    case 'cancel':
      return cancelRun(desk, request)
    case 'runs':
      return pageOfRuns(desk, request)
    case 'consumers': {
      const { deployment, table, archive } = desk.settings
      return { deployment, table, archive, consumers: desk.consumers }
    }
    case 'sweep':
      return sweep(desk)
  }
}

async function listLetters<Described>(
  desk: Desk,
  request: ListRequest,
  describe: (row: LetterRow) => Described | Promise<Described>,
) {
  const { asOf, ...filter } = await filterWithRun(desk, request.where, { asOf: request.asOf })
  const intake = await collectFirst(desk)
  const page = await pageOfLetters(desk, request.asOf ? { ...filter, asOf } : filter, request, describe)
  return { ...page, asOf: timeOf(asOf), intake }
}

async function collectAndCount(desk: Desk, countAnyway = true) {
  const { intake } = await collect(desk, { deadline: desk.deadline(10 * SECOND) })
  const counts = countAnyway || intake.collected > 0
  return { intake, countsBehind: counts && !(await catchUp(desk, desk.deadline(16 * SECOND))) }
}

/** For an answer with no counts in it. What it collects is counted all the same, so that the next caller need not. */
async function collectFirst(desk: Desk) {
  return (await collectAndCount(desk, false)).intake
}
