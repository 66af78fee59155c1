/**
 * Keeps a FIFO group in order across a dead letter. While the letter is unsettled, later messages wait in the archive.
 * Afterwards, any delivery of the group runs them first. SQS gives a group to one invocation at a time, so nothing races.
 */

import { isNudge, NEEDS_NUDGE } from '../message/carrier.ts'
import type { Message } from '../message/message.ts'
import { SECOND } from '../settings.ts'
import {
  type Block,
  changeBlock,
  dequeue,
  enqueue,
  isDraining,
  isUnsettled,
  lengthOf,
  waitingIds,
} from '../store/blocks.ts'
import { fileLetter } from '../store/filing.ts'
import type { MessageRow } from '../store/message-row.ts'
import { readRows } from '../store/message-rows.ts'
import { type Arrival, fromArchive } from './arrival.ts'
import { deliver, postponedByOutage } from './deliver.ts'
import type { Invocation } from './invocation.ts'
import { isClosed, nextStep } from './next-step.ts'
import { isKept, type Kept, type Outcome } from './outcome.ts'
import { recordCrash } from './recover.ts'
import { setAside } from './set-aside.ts'
import { nearingLimit } from './waits.ts'

export interface GroupRun {
  alone: boolean
  /** Stop running blocked messages once no more than this many milliseconds of the invocation are left. */
  reserveMs: number
  /** Logs and counts a blocked message's outcome. */
  observe(arrival: Arrival, work: () => Promise<Outcome>): Promise<Outcome>
}

/** `clear`: nothing waits. `blocked`: behind a letter. Otherwise messages are left to run, from that time on. */
type GroupState = 'clear' | 'blocked' | (Outcome & Kept)

const CATCHING_UP = 'Earlier messages of its group, which waited behind a letter, must run first'

/** One group's part of a batch. */
export function fifoGroup(invocation: Invocation, seen: Block, run: GroupRun) {
  const { aws, settings, config, deadline, report } = invocation
  const { consumer } = settings
  let block = seen
  let state: GroupState | undefined

  /** Runs the messages that wait, as far as it can. It never throws. */
  async function catchUp(driver: Arrival): Promise<GroupState> {
    const found = state ?? (await runWaiting(driver).catch((outage) => postponedByOutage(invocation, driver, outage)))
    state = found
    return found
  }

  async function runWaiting(driver: Arrival): Promise<GroupState> {
    const { letterId } = block
    if (letterId) {
      const [letter] = await readRows(aws, [{ consumer, id: letterId }])
      if (isUnsettled(letter)) return 'blocked'
      block = await changeBlock(aws, block, (current) =>
        current.letterId === letterId ? { ...current, letterId: undefined } : undefined,
      )
    }
    while (isDraining(block)) {
      const ids = await waitingIds(aws, block, 1)
      const keys = ids.map((id) => ({ consumer, id }))
      const rows = new Map((await readRows(aws, keys)).map((row) => [row.id, row]))
      for (const id of ids) {
        const row = rows.get(id)
        const outcome = row && !isSettled(row) ? await runOne(driver, row) : undefined
        if (outcome && isKept(outcome)) return { status: 'postponed', until: outcome.until, reason: CATCHING_UP }
        if (outcome?.row) rows.set(id, outcome.row)
        block = await dequeue(aws, block, isUnsettled(outcome?.row) && config.whenDead === 'block' ? id : undefined)
        if (block.letterId) return 'blocked'
        if (lengthOf(block) > 0 && deadline.timeLeft() <= run.reserveMs) {
          return { status: 'postponed', until: aws.host.now(), reason: CATCHING_UP }
        }
      }
    }
    return block.letterId ? 'blocked' : 'clear'
  }

  async function runOne(driver: Arrival, row: MessageRow): Promise<Outcome> {
    let arrival = fromArchive(aws, driver.delivery, row)
    const stepOf = () => nextStep(arrival, aws.host.now())
    if (stepOf().step === 'crashed') arrival = await recordCrash(invocation, arrival)
    // The driver comes straight back, and a redelivery that has messages to catch up on runs alone.
    if (stepOf().alone && !run.alone) return { status: 'postponed', until: aws.host.now() + SECOND }
    const { viaMiddleware } = invocation
    const inDriversPlace: Invocation = {
      ...invocation,
      viaMiddleware: viaMiddleware && ((_, message, attempt) => viaMiddleware(driver.delivery, message, attempt)),
    }
    return run.observe(arrival, async () => fileIfDead(arrival, await deliver(inDriversPlace, arrival, run.alone)))
  }

  /** Otherwise the letter would exist only after collection, and a purge of the DLQ would block the group for good. */
  async function fileIfDead(arrival: Arrival, outcome: Outcome): Promise<Outcome> {
    const { row } = outcome
    if (!row || row.letter || isKept(outcome) || !isUnsettled(row)) return outcome
    try {
      const message = await arrival.readMessage()
      if (message) await fileLetter(aws, row, message)
    } catch (error) {
      report.warn(arrival, 'The dead letter could not be archived, and is left to be collected from the DLQ', error)
    }
    return outcome
  }

  /** The block is written before a dead message is acknowledged. If it cannot be, the message comes back. */
  async function deliverAndBlock(arrival: Arrival): Promise<Outcome> {
    const outcome = await deliver(invocation, arrival, run.alone)
    // It may have been the replay of the letter that blocks the group.
    if (state === 'blocked') state = undefined
    const blocks = config.whenDead === 'block' && arrival.generation === 0 && isUnsettled(outcome.row)
    if (!blocks || isKept(outcome)) return outcome
    block = await changeBlock(aws, block, (current) =>
      current.letterId ? undefined : { ...current, letterId: arrival.id },
    )
    state = undefined
    return fileIfDead(arrival, outcome)
  }

  /** Archive, record, take a slot. Only then is the message acknowledged. */
  async function wait(arrival: Arrival, message: Message): Promise<Outcome> {
    const outcome = await setAside(invocation, arrival, message)
    if (outcome.status !== 'blocked') return outcome
    block = await enqueue(aws, block, message.groupId ?? '', arrival.id)
    const reason = block.letterId ? `Its group waits for letter ${block.letterId}` : CATCHING_UP
    return { ...outcome, reason }
  }

  async function deliverInOrder(arrival: Arrival): Promise<Outcome> {
    // A replay is what ends a block, so it never waits. Nor does a message that has only its verdict left to repeat.
    const mayWait = arrival.generation === 0 && !arrival.outage && !(arrival.row && isClosed(arrival.row, 0))
    const ahead = mayWait && config.whenDead === 'block' ? await catchUp(arrival) : 'clear'
    if (ahead === 'clear') return deliverAndBlock(arrival)
    if (ahead !== 'blocked' && canStayQueued(arrival, ahead)) return { ...ahead, row: arrival.row }
    const message = await arrival.readMessage()
    return message ? wait(arrival, message) : deliverAndBlock(arrival)
  }

  /** A delivery that stays on the queue brings the group back to go on. Half its receives are kept for its own use. */
  function canStayQueued({ delivery }: Arrival, { until }: Kept): boolean {
    const hasReceives = delivery.receiveCount < Number(settings.maxReceiveCount) / 2
    return hasReceives && !nearingLimit(settings, delivery, until, aws.host.now())
  }

  return {
    /** Takes the group's next delivery to its outcome, and never throws. */
    deliver: (arrival: Arrival): Promise<Outcome> =>
      deliverInOrder(arrival).catch((outage) => postponedByOutage(invocation, arrival, outage)),

    /**
     * For when every delivery of the group has been settled. If one was a replay or a nudge, messages may be free to run.
     * Returns that delivery if it should stay on the queue, because some are still left.
     */
    async finish(lane: Arrival[]): Promise<[Arrival, until: number] | undefined> {
      const driver = lane.findLast(({ generation, delivery }) => generation > 0 || isNudge(delivery.body))
      const left = driver ? await catchUp(driver) : state
      if (typeof left !== 'object') return undefined
      if (driver && canStayQueued(driver, left)) return [driver, left.until]
      for (const last of lane.slice(-1)) report.warn(last, NEEDS_NUDGE)
      return undefined
    },
  }
}

/** It has finished or been discarded. A dead one that is still unsettled is delivered, to repeat its verdict. */
function isSettled(row: MessageRow): boolean {
  const isKeptStale = row.verdict?.action === 'discard' && row.verdict.keep && !row.letter
  return isClosed(row, 0) && !isUnsettled(row) && !isKeptStale
}
