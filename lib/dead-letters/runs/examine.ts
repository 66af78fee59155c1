import pMap from 'p-map'
import { invoke } from '../../aws/lambda.ts'
import type { Message } from '../../message/message.ts'
import type { Rehearsal, RehearsalRequest, RehearsalResponse } from '../../message/rehearsal.ts'
import { toStored } from '../../message/stored.ts'
import { SECOND } from '../../settings.ts'
import { readIfArchived } from '../../store/archive.ts'
import type { LetterRow } from '../../store/letter.ts'
import { AT_ONCE, consumerNamed, type Desk } from '../desk.ts'
import { PatchError } from '../fix/json-text.ts'
import { applyPatch } from '../fix/patch.ts'
import { payloadPointerOf } from '../fix/payload.ts'
import { groupedBy, jsonBytes, MOST_PAYLOAD_BYTES, portions } from '../portions.ts'
import type { Finding, RehearsalOutcome } from '../protocol.ts'
import { type Candidate, rowMatches } from '../query/filter.ts'
import { readLetters } from '../query/rows.ts'
import { KEY_CONFLICT, whyForceIsNeeded } from './force.ts'
import { APPLIES_TO, hasFix, type Order } from './order.ts'

type Opinion = Omit<Finding<RehearsalOutcome>, 'id' | 'consumer'>

/** What an order would do to one letter. */
export interface Examined extends Opinion {
  row: LetterRow
  /** Present if the order's fix changes the body. */
  fix?: { before: string; message: Message }
}

const EXPIRED: Opinion = { outcome: 'invalid', reason: 'Its message has expired from the archive. Discard it.' }
const MOST_BYTES_AT_ONCE = 8 * 1024 * 1024
const MOST_REHEARSED_AT_ONCE = 100

/**
 * In the order given, a few at a time. The consumer is asked about every letter of a dry run, and otherwise only about
 * those that are fixed, forced or were invalid: for the rest, the replay itself is the cheaper way to find out.
 */
export async function* examine(desk: Desk, order: Order, candidates: Selected[], dryRun = false) {
  const generations = new Map(candidates.map(({ id, generation }) => [id, generation]))
  const isDoubtful = ({ letter }: LetterRow) =>
    order.action === 'replay' && (dryRun || hasFix(order) || order.force || letter.group.class === 'invalid')
  const growth = order.patch ? jsonBytes(order.patch) : 0
  const weigh = (row: LetterRow) =>
    isDoubtful(row) ? Math.max(row.letter.bytes + growth, MOST_BYTES_AT_ONCE / MOST_REHEARSED_AT_ONCE) : 0

  for await (const rows of portions(await readLetters(desk, candidates), MOST_BYTES_AT_ONCE, weigh)) {
    const look = async (row: LetterRow): Promise<Examined & { message?: Message }> => {
      const obstacle = obstacleTo(order, row, generations.get(row.id), desk.host.now())
      if (obstacle) return { row, ...obstacle }
      if (!isDoubtful(row)) return { row, outcome: 'would-run' }
      const current = await readIfArchived(desk, row, row.letter.edit)
      return current ? fixed(order, row, current) : { row, ...EXPIRED }
    }
    const letters = await pMap(rows, look, AT_ONCE)
    const toAsk = letters.flatMap(({ row, message }) => (message ? [{ consumer: row.consumer, message }] : []))
    const opinions = await askConsumers(desk, toAsk, order.force)
    yield letters.map(({ message: _, ...letter }): Examined => ({ ...letter, ...opinions.get(letter.row.id) }))
  }
}

export type Selected = Candidate & { generation?: number }

function obstacleTo(order: Order, row: LetterRow, generation: number | undefined, now: number): Opinion | undefined {
  const { status } = row.letter
  if (!APPLIES_TO[order.action].includes(status)) {
    const advice = status === 'discarded' && order.action === 'replay' ? ' Restore it first.' : ''
    return { outcome: 'wrong-status', reason: `It is ${status === 'open' ? '' : 'already '}${status}.${advice}` }
  }
  const stillSelected =
    'filter' in order.selection ? rowMatches(row, order.selection.filter) : row.generation === generation
  if (!stillSelected) return { outcome: 'wrong-status', reason: 'Someone else has acted on it since it was selected.' }
  const reason = order.action === 'replay' && !order.force && whyForceIsNeeded(row, now, hasFix(order))
  return reason ? { outcome: 'needs-force', reason } : undefined
}

function fixed({ body: newBody, patch, relativeTo }: Order, row: LetterRow, current: Message) {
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

async function askConsumers(desk: Desk, letters: { consumer: string; message: Message }[], force?: boolean) {
  const opinions = new Map<string, Opinion>()
  for (const [name, own] of groupedBy(letters, ({ consumer }) => consumer)) {
    const stored = own.map(({ message }) => ({ ...toStored(message), force }))
    for await (const messages of portions(stored, MOST_PAYLOAD_BYTES, jsonBytes)) {
      const request: RehearsalRequest = { 'reprieve.rehearse': 1, messages }
      const { functionArn } = consumerNamed(desk, name)
      const answer = await invoke<RehearsalResponse | null>(desk.call, functionArn, request, { timeoutMs: 15 * SECOND })
      if (answer && 'outage' in answer) throw new Error(`${functionArn} failed: ${answer.outage}`)
      if (answer?.rehearsals?.length !== messages.length) {
        throw new Error(
          `${functionArn} did not answer the rehearsal. Its handler must be the one that consumer() returns.`,
        )
      }
      for (const rehearsal of answer.rehearsals) opinions.set(rehearsal.id, opinionOf(rehearsal))
    }
  }
  return opinions
}

function opinionOf({ outcome, reason, issues }: Rehearsal): Opinion {
  if (outcome === 'unchecked') return { outcome: 'invalid', reason }
  return outcome === 'conflict' ? { outcome: 'needs-force', reason: KEY_CONFLICT } : { outcome, reason, issues }
}

export function findingOf<Outcome>({ row, outcome, reason, issues }: Omit<Examined, 'outcome'> & { outcome: Outcome }) {
  const finding: Finding<Outcome> = { id: row.id, consumer: row.consumer, outcome, reason, issues }
  return finding
}
