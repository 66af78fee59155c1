/**
 * The row that holds the finished steps of one key. Each is a member of a set, so a write that is repeated, or that
 * lands out of order, changes nothing.
 */

import type { Aws } from '../aws/connect.ts'
import type { Item } from '../aws/dynamodb.ts'
import { KEY_MEMORY_MS, rowPrefix } from '../settings.ts'
import type { MessageRow } from './message-row.ts'
import { checkFormat, expiryAt, FORMAT } from './rows.ts'
import { contentHashOf } from './step-hashes.ts'

export interface FinishedStep {
  /** Rises with each step that finishes. */
  order: number
  at: number
  name: string
  /** As JSON. Absent if the step returned nothing, or its result was not kept. */
  result?: string
  unkept?: 'size' | 'json'
}

/** Whose steps they are, and what operators have decided about them. */
export interface StepsHead {
  /** The hashes of the message that they ran for. */
  content: { hash?: string; eventHash?: string; eventType?: string }
  /** How often each step has been redone, by a hash of its name. */
  redone?: Record<string, number>
  /** The latest replays whose `redo` has been carried out. */
  replays?: string[]
  /** The steps before this `order` had finished when the latest of those was. */
  acceptedBefore?: number
}

export interface StepsRow {
  head: StepsHead
  /** In the order in which they finished. */
  steps: FinishedStep[]
  /** When the key was finished, and its steps dropped. */
  doneAt?: number
  /** It had finished steps, which an erasure has dropped. */
  isErased?: boolean
}

export type StepsLease = ReturnType<typeof stepsLease>

const NEVER = expiryAt(Date.UTC(9999, 0))
/** A flood of letters with one key must not fill its row. */
const MAX_KEEPERS = 50
const PERSISTENTLY = { tries: 8 }

// A lease that has been given back keeps its owner, so that a late copy of the write that took it is refused.
const HELD = '#owner = :owner AND #leaseUntil = :leaseUntil'
const MAY_TAKE = `attribute_not_exists(#pk) OR (#owner <> :owner AND #leaseUntil <= :now) OR (${HELD})`
const TAKE = `SET #owner = :owner, #leaseUntil = :leaseUntil, ${['format', 'head', 'expiresAt']
  .map((name) => `#${name} = if_not_exists(#${name}, :${name})`)
  .join(', ')}`
const RENEWED = '#expiresAt = if_not_exists(#keptUntil, :expiresAt)'

function keyOf(consumer: string, id: string): string {
  return `${rowPrefix(consumer)}steps#${id}`
}

/** One attempt's hold on a row. Each of its writes is refused once anyone else has taken the row. */
export function stepsLease({ table, host }: Aws, consumer: string, id: string, leaseUntil: number) {
  const pk = keyOf(consumer, id)
  const owner = host.uuid()
  const lease = { owner, leaseUntil, over: 0, format: FORMAT, expiresAt: expiryFrom(host.now()) }
  const change = (update: string, values: Item) =>
    table.updateBlindly(pk, update, { condition: HELD, values: { ...lease, ...values } }, PERSISTENTLY)

  return {
    /** Nothing, if someone else holds the row. A new row is given `head`. */
    async take(head: StepsHead): Promise<(StepsRow & { isExpired: boolean }) | undefined> {
      const values = { ...lease, now: host.now(), head: JSON.stringify(head) }
      const item = await table.update(pk, TAKE, { condition: MAY_TAKE, values }, PERSISTENTLY)
      return item && { ...rowOf(item), isExpired: isExpired(item, host.now()) }
    },

    /** Gives the row another head, and drops these steps. */
    reset(head: StepsHead, dropped: FinishedStep[]): Promise<boolean> {
      const update = `SET #head = :head, ${RENEWED} REMOVE #done, #erased`
      const values = { head: JSON.stringify(head), steps: dropped.map(memberOf) }
      return change(dropped.length > 0 ? `${update} DELETE #steps :steps` : update, values)
    },

    add: (steps: FinishedStep[]) => change(`SET ${RENEWED} ADD #steps :steps`, { steps: steps.map(memberOf) }),

    /** `unrecorded` are steps whose own write has failed. An expired row that is not renewed stays expired. */
    async release(unrecorded: FinishedStep[], { renew }: { renew: boolean }): Promise<void> {
      const update = renew ? `SET #leaseUntil = :over, ${RENEWED}` : 'SET #leaseUntil = :over'
      await change(unrecorded.length > 0 ? `${update} ADD #steps :steps` : update, { steps: unrecorded.map(memberOf) })
    },

    /** Drops every step. What is left tells a second delivery that the results are gone because the work is done. */
    async finish({ content }: StepsHead): Promise<void> {
      const { format, expiresAt } = lease
      const item = { pk, format, expiresAt, owner, leaseUntil: 0, head: JSON.stringify({ content }), done: host.now() }
      await table.put(item, { condition: HELD, values: lease }, PERSISTENTLY)
    },
  }
}

/** Nothing, if there is no such row, or it has expired. */
export async function readSteps({ table, host }: Aws, consumer: string, id: string): Promise<StepsRow | undefined> {
  const item = await table.get(keyOf(consumer, id))
  return item && !isExpired(item, host.now()) ? rowOf(item) : undefined
}

/** Names the row for the key that the message last used steps with, or else first failed with. */
export function lastStepsIdOf({ steps, stepsOfKey }: MessageRow): string | undefined {
  return steps?.at(-1) ?? stepsOfKey?.id
}

/** What has finished there, for the message or for a resend of it. */
export async function stepsRowOf(aws: Aws, row: MessageRow): Promise<StepsRow | undefined> {
  const id = lastStepsIdOf(row)
  const found = id === undefined ? undefined : await readSteps(aws, row.consumer, id)
  if (!found || row.steps) return found
  return contentHashOf(found.head.content) === row.stepsOfKey?.content ? found : undefined
}

/** Some step has had its effect, even if its record has since been dropped. */
export function hasHadEffect({ steps, doneAt, isErased }: StepsRow): boolean {
  return steps.length > 0 || doneAt !== undefined || isErased === true
}

export const OTHER_KEY =
  'Its key or route is not the one that its finished steps ran with, so they would all run again.'

/** Keeps a letter's steps for as long as it may be replayed. They begin to expire once no letter keeps them. */
export async function followLetter(aws: Aws, row: MessageRow): Promise<void> {
  if (row.erased || row.letter?.status === 'resolved') return stopKeeping(aws, row)
  const update = 'SET #keptUntil = :never, #expiresAt = :never ADD #keptFor :letter'
  const hasRoom = '(attribute_not_exists(#keptFor) OR size(#keptFor) < :most)'
  await changeEach(aws, row, update, `#expiresAt >= :now AND attribute_not_exists(#done) AND ${hasRoom}`)
}

/**
 * Drops the names and results of a message's steps, and takes the row from a handler that is still running. With
 * `unlessKept`, steps that another letter keeps stay.
 */
export async function eraseSteps(aws: Aws, row: MessageRow, { unlessKept }: { unlessKept: boolean }): Promise<void> {
  await stopKeeping(aws, row)
  const condition = `attribute_exists(#steps)${unlessKept ? ' AND attribute_not_exists(#keptFor)' : ''}`
  await changeEach(aws, row, 'SET #erased = :now, #owner = :nobody, #leaseUntil = :over REMOVE #steps', condition)
}

async function stopKeeping(aws: Aws, row: MessageRow): Promise<void> {
  await changeEach(aws, row, 'DELETE #keptFor :letter', 'attribute_exists(#keptFor)')
  const isKeptInVain = 'attribute_exists(#keptUntil) AND attribute_not_exists(#keptFor)'
  await changeEach(aws, row, 'SET #expiresAt = :expiresAt REMOVE #keptUntil', isKeptInVain)
}

/** Changes those of the message's rows of steps that meet the condition. */
async function changeEach({ table, host }: Aws, row: MessageRow, update: string, condition: string): Promise<void> {
  const times = { now: expiryAt(host.now()), expiresAt: expiryFrom(host.now()), never: NEVER, over: 0 }
  const values = { ...times, letter: [row.id], most: MAX_KEEPERS, nobody: 'erased' }
  for (const id of row.steps ?? []) await table.updateBlindly(keyOf(row.consumer, id), update, { condition, values })
}

function expiryFrom(now: number): number {
  return expiryAt(now + KEY_MEMORY_MS)
}

/** DynamoDB deletes an expired row days late. */
function isExpired({ expiresAt }: Item, now: number): boolean {
  return Number(expiresAt) < expiryAt(now)
}

function rowOf({ pk, format, head, steps, done, erased }: Item): StepsRow {
  checkFormat(`Row ${pk}`, format)
  return {
    head: JSON.parse(String(head)),
    steps: (Array.isArray(steps) ? steps : []).map(stepOf).sort((a, b) => a.order - b.order),
    doneAt: done === undefined ? undefined : Number(done),
    isErased: erased !== undefined,
  }
}

/** The result follows on a line of its own, since inside JSON its escapes could double its size. */
function memberOf({ order, at, name, result, unkept }: FinishedStep): string {
  return `${JSON.stringify(unkept ? [order, at, name, unkept] : [order, at, name])}\n${result ?? ''}`
}

function stepOf(member: string): FinishedStep {
  const [facts = '', result] = member.split('\n')
  const [order, at, name, unkept] = JSON.parse(facts)
  return { order, at, name, result: result || undefined, unkept }
}
