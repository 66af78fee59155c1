import pMap from 'p-map'
import { groupBy } from '../../lists.ts'
import type { CheckedMessage } from '../../message/dry-run.ts'
import { type Message, toStored } from '../../message/message.ts'
import { payloadPointerOf } from '../../message/payload-pointer.ts'
import { DAY } from '../../settings.ts'
import { readIfArchived } from '../../store/archive.ts'
import { type LetterRow, mayHaveRun, wasActedOnSince } from '../../store/letter.ts'
import { mayBeIgnored } from '../../store/message-row.ts'
import type { ListedRow } from '../../store/waiting.ts'
import type { DryRunOutcome, Finding } from '../api/runs.ts'
import { chunks, jsonBytes, MAX_PAYLOAD_BYTES } from '../chunks.ts'
import { AT_ONCE, type OperatorContext } from '../context.ts'
import { PatchError } from '../fix/json-text.ts'
import { applyPatch } from '../fix/patch.ts'
import { KEY_CONFLICT, MAY_HAVE_RUN, shownStatusOf } from '../query/describe.ts'
import { rowMatches } from '../query/filter.ts'
import type { Candidate } from '../query/search.ts'
import { nameOf, readListed } from '../table/rows.ts'
import { actionOf, appliesTo, mayRestart } from './actions.ts'
import { destinationNamed, requireDestination } from './destination.ts'
import { hasFix, type RunSpec } from './spec.ts'
import {
  diedOfStepConflict,
  obstacleInSteps,
  type Redone,
  repeatOfSteps,
  resultOfStepConflict,
  stepsOf,
} from './steps.ts'
import { objectionsOfOutbox, obstacleToRedo, repeatOfCommit } from './unsent.ts'

type CheckResult = Omit<Finding<DryRunOutcome>, 'id' | 'consumer'> &
  Pick<CheckedMessage, 'undoes' | 'subject' | 'stepsId'>

/** What a run would do to one letter. */
export interface Examined extends CheckResult {
  row: LetterRow
  /** Steps have had their effect, also if `steps` no longer lists them. */
  hadSteps?: boolean
  /** Only in a dry run. */
  redone?: Redone
  /** Present if the run's fix changes the body. */
  fix?: { before: string; message: Message }
}

type Pending = Examined & { message?: Message }

const EXPIRED: CheckResult = { outcome: 'unsendable', reason: 'Its message has expired from the archive. Discard it.' }
const UNCHECKED_EFFECT: CheckResult = {
  outcome: 'needs-force',
  reason: `${MAY_HAVE_RUN} Check that, then replay it by id or with force.`,
}
const STARTED_KEY: CheckResult = {
  outcome: 'needs-force',
  reason:
    'The handler is not repeatable, and has started for this key before. Check for its effect, then replay with force.',
}
const REFUSED_IN_TURN: CheckResult = {
  outcome: 'needs-force',
  reason:
    'Its key was finished by other content, or started by a handler that is not repeatable. For a blocked message, force does not cover that: fix its key, or it becomes a letter in its turn.',
}
const ADVICE: Record<string, string> = {
  'replay discarded': ' Restore it first.',
  'retry open': ' It is a dead letter: replay it.',
}
const MAX_BYTES_AT_ONCE = 8 * 1024 * 1024
const MAX_CHECKED_AT_ONCE = 100
const FEW_LETTERS = 50

/**
 * In the order given, a few at a time. The consumer is asked about every letter of a dry run, and otherwise only about
 * those that are fixed, forced, moved, were invalid, or have steps or committed work: for the rest, the replay itself is the cheaper way to find out.
 */
export async function* examine(context: OperatorContext, spec: RunSpec, candidates: Selected[], dryRun = false) {
  const now = context.host.now()
  const generations = new Map(candidates.map(({ id, generation }) => [id, generation]))
  const checksAll = dryRun || hasFix(spec) || spec.force || spec.rewind || spec.to
  const needsCheck = (row: LetterRow) =>
    checksAll || row.letter.group.class === 'invalid' || diedOfStepConflict(row) || row.steps || row.unsent
  // S3 expires objects after whole days, so a bulk replay of fresh letters can skip a read for each.
  const mayHaveExpired = ({ letter }: LetterRow) => candidates.length <= FEW_LETTERS || now - letter.firstDiedAt >= DAY
  const needsMessage = (row: LetterRow) => actionOf(spec).checks && (needsCheck(row) || mayHaveExpired(row))
  const growth = spec.patch ? jsonBytes(spec.patch) : 0
  const weigh = (row: LetterRow) =>
    needsMessage(row) ? Math.max(row.letter.bytes + growth, MAX_BYTES_AT_ONCE / MAX_CHECKED_AT_ONCE) : 0

  async function load(row: LetterRow): Promise<Pending> {
    const { steps, redone, hadSteps } = await stepsOf(context, spec, row, dryRun)
    const obstacle =
      obstacleTo(context, spec, row, generations.get(row.id)) ??
      obstacleToRedo(spec, row) ??
      (steps && obstacleInSteps(spec, row, steps))
    return { row, steps, redone, hadSteps, ...(obstacle ?? (await withMessage(row))) }
  }

  async function withMessage(row: LetterRow): Promise<Pending> {
    if (!needsMessage(row)) return { row, outcome: 'would-run' }
    const current = await readIfArchived(context, row, row.letter.edit)
    if (!current) return { row, ...EXPIRED }
    return needsCheck(row) ? fixed(spec, row, current) : { row, outcome: 'would-run' }
  }

  for await (const rows of chunks(await readListed(context, candidates), MAX_BYTES_AT_ONCE, weigh)) {
    let letters = await askOutboxes(context, spec, await pMap(rows, load, AT_ONCE))
    while (letters.length > 0) {
      letters = await askConsumers(context, spec, letters)
      const unanswered = letters.findIndex(({ message }) => message)
      const answered: Examined[] = letters.splice(0, unanswered === -1 ? letters.length : unanswered)
      yield answered
    }
  }
}

export type Selected = Candidate & { generation?: number }

function obstacleTo(
  context: OperatorContext,
  spec: RunSpec,
  row: ListedRow,
  generation: number | undefined,
): CheckResult | undefined {
  const { movedTo } = row.letter
  const status = shownStatusOf(row)
  if (row.erased) return { outcome: 'wrong-status', reason: 'It has been erased.' }
  if (movedTo) return { outcome: 'wrong-status', reason: `It has moved to ${movedTo}.` }
  if (!appliesTo(spec, row)) {
    const advice = ADVICE[`${spec.action} ${status}`] ?? ''
    const already = status === 'open' || status === 'blocked' ? '' : 'already '
    return { outcome: 'wrong-status', reason: `It is ${already}${status}.${advice}` }
  }
  const stillSelected =
    'filter' in spec.selection
      ? rowMatches(row, spec.selection.filter)
      : row.generation === generation && !wasActedOnSince(row.letter, spec.shownAt)
  if (!stillSelected) return { outcome: 'wrong-status', reason: 'Someone else has acted on it since it was selected.' }
  if (!actionOf(spec).checks) return undefined
  const name = spec.to ?? row.consumer
  const destination = destinationNamed(context, name)
  if (!destination) {
    return { outcome: 'unsendable', reason: `${name} is no longer deployed. Name another consumer in "to".` }
  }
  if (!actionOf(spec).sends) return undefined
  return destination.obstacleTo(row, spec) ?? (mayHaveRun(row) && !mayRestart(spec) ? UNCHECKED_EFFECT : undefined)
}

function fixed({ body: newBody, patch, relativeTo, continues }: RunSpec, row: LetterRow, current: Message) {
  // A letter whose send was not confirmed has the fix already, and a patch must not apply twice.
  const fixedBy = [...row.letter.history.flatMap(({ runId, fix }) => (fix && runId) || []), ...(row.fix?.runIds ?? [])]
  const hasTheFix = fixedBy.some((runId) => continues?.includes(runId))
  if (hasTheFix) return { row, outcome: 'would-run', message: current } as const
  const before = current.body
  try {
    const root = patch && relativeTo !== 'body' ? payloadPointerOf(before, row.cause) : ''
    const message = { ...current, body: patch ? applyPatch(before, patch, root) : (newBody ?? before) }
    return {
      row,
      outcome: 'would-run',
      message,
      fix: message.body === before ? undefined : { before, message },
    } as const
  } catch (error) {
    if (error instanceof PatchError) return { row, outcome: 'patch-failed', reason: error.message } as const
    throw error
  }
}

async function askOutboxes(context: OperatorContext, spec: RunSpec, letters: Pending[]): Promise<Pending[]> {
  const wanted = letters.filter(({ outcome }) => outcome === 'would-run')
  const objections = await objectionsOfOutbox(context, spec, wanted)
  return letters.map((letter) => {
    const reason = objections.get(nameOf(letter.row))
    return reason ? { ...letter, outcome: 'needs-force', reason, message: undefined } : letter
  })
}

/** A letter that has been answered for loses its `message`. The first that has one always is. */
async function askConsumers(context: OperatorContext, spec: RunSpec, letters: Pending[]): Promise<Pending[]> {
  const results = new Map<string, CheckedMessage>()
  for (const [name, own] of groupBy(letters, ({ row }) => spec.to ?? row.consumer)) {
    const stored = own.flatMap((letter) =>
      letter.message ? [{ ...toStored(letter.message), ...circumstancesOf(spec, letter) }] : [],
    )
    const { value: messages } = await chunks(stored, MAX_PAYLOAD_BYTES, jsonBytes).next()
    if (!messages) continue
    const answers = await requireDestination(context, name).check(messages)
    for (const answer of answers) results.set(answer.id, answer)
  }
  return letters.map((letter) => {
    const answer = results.get(letter.row.id)
    if (!answer) return letter
    const result = { ...resultOf(spec, answer), ...repeatOf(spec, letter, answer) }
    return { ...letter, ...result, subject: answer.subject, stepsId: answer.stepsId, message: undefined }
  })
}

/** Work that is known to be finished runs again only by force. */
function repeatOf({ force }: RunSpec, { row, fix, hadSteps }: Examined, answer: CheckedMessage) {
  const repeat = repeatOfCommit(row, answer, fix !== undefined) ?? (hadSteps && repeatOfSteps(row, answer))
  if (!repeat) return undefined
  // None of its steps would be skipped, so none is listed as finished.
  if (force) return { warning: [answer.warning, repeat].filter(Boolean).join(' '), steps: undefined, redone: undefined }
  return { outcome: 'needs-force', reason: `${repeat} Check that, then replay with force.` } as const
}

/** A blocked message's force waives only its age, which the consumer is not asked about. */
function circumstancesOf(spec: RunSpec, { row, fix, hadSteps }: Examined) {
  const hasSteps = row.steps !== undefined || hadSteps || undefined
  if (spec.inPlace) return { hasSteps, ignorable: mayBeIgnored(row), fixed: fix !== undefined }
  return { hasSteps, force: spec.force, rewind: spec.rewind, restart: mayRestart(spec) && mayHaveRun(row) }
}

function resultOf(spec: RunSpec, { outcome, reason, issues, warning, undoes }: CheckedMessage): CheckResult {
  if (spec.inPlace && (outcome === 'conflict' || outcome === 'may-have-run')) return REFUSED_IN_TURN
  if (outcome === 'may-have-run') return STARTED_KEY
  if (outcome === 'step-conflict') return resultOfStepConflict(spec)
  return outcome === 'conflict'
    ? { outcome: 'needs-force', reason: KEY_CONFLICT }
    : { outcome, reason, issues, warning, undoes }
}

export function findingOf<Outcome>({ row, outcome, reason, issues }: Omit<Examined, 'outcome'> & { outcome: Outcome }) {
  const finding: Finding<Outcome> = { id: row.id, consumer: row.consumer, outcome, reason, issues }
  return finding
}
