/** The messages that wait in the archive behind a FIFO group's letter, and how they are run once it is settled. */

import { SECOND } from '../../settings.ts'
import {
  type Block,
  changeBlock,
  dequeue,
  enqueue,
  isDraining,
  takeSlotUnlessBlocking,
  waitingIds,
} from '../../store/blocks.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import { readRow, rowsById } from '../../store/message-rows.ts'
import { fileLetter } from '../../store/transitions/deaths.ts'
import { isClosed, isUnsettled, needsLetter } from '../../store/where.ts'
import { type Arrival, fromArchive } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import { isKept, type Kept, type Outcome } from '../outcome.ts'
import { deliver } from '../recover/deliver.ts'
import { nextStep } from '../recover/next-step.ts'
import { recordCrash } from '../recover/recover.ts'

export interface GroupRun {
  /** Nothing else of the batch runs meanwhile. */
  alone: boolean
  /** Stop running blocked messages once no more than this many milliseconds of the invocation are left. */
  reserveMs: number
  /** Logs and counts a blocked message's outcome. */
  observe(arrival: Arrival, work: () => Promise<Outcome>): Promise<Outcome>
}

/** `clear`: nothing waits. `blocked`: the group waits for a letter. `Kept`: the drain stopped, and can go on at `until`. */
export type GroupState = 'clear' | 'blocked' | (Outcome & Kept)

export const DRAINING = 'Earlier messages of its group, which waited behind a letter, must run first'

/** Makes one invocation's writes to a group's block. Each method throws if a store is out of reach. */
export function blockedMessages(invocation: Invocation, seen: Block, run: GroupRun) {
  const { aws, settings, config, deadline } = invocation
  const { consumer } = settings
  let block = seen

  /**
   * Runs the waiting messages in order, as far as it can. `trigger` is the group's delivery in this batch: while we have
   * it, SQS gives the group to nobody else.
   */
  async function drain(trigger: Arrival): Promise<GroupState> {
    const letter = await unblockIfSettled()
    const kept = letter && (await runAwaitedVersion(trigger, letter))
    if (kept) return { status: 'postponed', until: kept.until, reason: DRAINING }
    while (isDraining(block)) {
      const stopped = await drainPage(trigger)
      if (stopped) return { status: 'postponed', until: stopped.until, reason: DRAINING }
    }
    return block.letterId ? 'blocked' : 'clear'
  }

  /** Returns the letter, if it is still unsettled. */
  async function unblockIfSettled(): Promise<MessageRow | undefined> {
    const { letterId } = block
    if (!letterId) return undefined
    const letter = await readRow(aws, consumer, letterId)
    if (isUnsettled(letter)) return letter
    block = await changeBlock(aws, block, (current) =>
      current.letterId === letterId ? { ...current, letterId: undefined } : undefined,
    )
    return undefined
  }

  /**
   * If SQS moved the letter, a newer version may have started before the group was blocked. Each would then wait for the
   * other for good, so the one that has started goes first. Its slot is skipped when its turn comes.
   */
  async function runAwaitedVersion(trigger: Arrival, { cause }: MessageRow): Promise<Kept | undefined> {
    if (!cause?.waitsFor || !(await includes(cause.waitsFor))) return undefined
    const newer = await readRow(aws, consumer, cause.waitsFor)
    const outcome = newer && needsDelivery(newer) ? await deliverFromArchive(trigger, newer) : undefined
    return outcome && isKept(outcome) ? outcome : undefined
  }

  async function includes(id: string): Promise<boolean> {
    return (await waitingIds(aws, block)).includes(id)
  }

  /** Returns when to go on, if a message must wait for a retry or time has run short. */
  async function drainPage(trigger: Arrival): Promise<{ until: number } | undefined> {
    const ids = await waitingIds(aws, block, 1)
    const rows = await rowsById(aws, consumer, ids)
    for (const id of ids) {
      const row = rows.get(id)
      if (row && needsDelivery(row)) {
        const outcome = await deliverFromArchive(trigger, row)
        if (isKept(outcome)) return outcome
        // It has finished, and its row could not record that. Without its slot it would be shown as blocked for good.
        if (retryOf(outcome.row)) return { until: aws.host.now() + SECOND }
        // A crash can give a message two slots.
        rows.set(id, outcome.row ?? row)
      }
      const blocksTheRest = isUnsettled(rows.get(id)) && config.whenDead === 'block'
      block = await dequeue(aws, block, blocksTheRest ? id : undefined)
      if (!isDraining(block)) break
      if (deadline.timeLeft() <= run.reserveMs) return { until: aws.host.now() }
    }
    return undefined
  }

  async function deliverFromArchive(trigger: Arrival, row: MessageRow): Promise<Outcome> {
    let arrival = fromArchive(aws, trigger.delivery, row)
    const stepOf = () => nextStep(arrival, aws.host.now())
    if (stepOf().step === 'crashed') arrival = await recordCrash(invocation, arrival)
    // It must run alone, so the trigger comes straight back. A group that is draining runs alone on a redelivery.
    if (stepOf().alone && !run.alone) return { status: 'postponed', until: aws.host.now() + SECOND }
    // The team's middleware needs an SQS record, and only the trigger has one.
    const { viaMiddleware } = invocation
    const withTriggersRecord: Invocation = {
      ...invocation,
      viaMiddleware: viaMiddleware && ((_, message, attempt) => viaMiddleware(trigger.delivery, message, attempt)),
    }
    return run.observe(arrival, async () => {
      const outcome = await deliver(withTriggersRecord, arrival, run.alone)
      if (!isKept(outcome)) await fileIfDead(arrival, outcome)
      return outcome
    })
  }

  /** Without this the letter would exist only after collection, and a purge of the DLQ would block the group for good. */
  async function fileIfDead(arrival: Arrival, outcome: Outcome): Promise<void> {
    const { row } = outcome
    if (!row || row.letter || !isUnsettled(row)) return
    try {
      const message = await arrival.readMessage()
      if (message) await fileLetter(aws, row, message)
    } catch (error) {
      const warning = 'The dead letter could not be archived, and is left to be collected from the DLQ'
      invocation.report.warn(arrival, warning, error)
    }
  }

  return {
    drain,

    /** The letter that the group waits for. */
    letterId: () => block.letterId,

    includes,

    /**
     * Whether a replayed letter is the one that the group waits for, died before it, or is the newer version that it waits
     * for. A letter that SQS moved takes its slot only when it is collected, and by then a later message may have died for
     * want of it.
     */
    async mayGoFirst({ id, row }: Arrival): Promise<boolean> {
      if (!block.letterId || block.letterId === id) return true
      const blocking = await readRow(aws, consumer, block.letterId)
      if (!blocking?.letter || blocking.cause?.waitsFor === id) return true
      return blocking.letter.firstDiedAt > (row?.letter?.firstDiedAt ?? 0)
    },

    async add(id: string, groupId: string): Promise<void> {
      block = await enqueue(aws, block, groupId, id)
    },

    /** Makes later messages wait for one that has died. A letter that SQS moved may have blocked the group meanwhile. */
    async blockBehind(dead: Arrival, outcome: Outcome): Promise<void> {
      block = await changeBlock(aws, block, (current) =>
        current.letterId ? undefined : { ...current, letterId: dead.id },
      )
      block = await takeSlotUnlessBlocking(aws, block, dead.delivery.groupId ?? '', dead.id)
      await fileIfDead(dead, outcome)
    },
  }
}

/** It has yet to run; or it has ended, and a crash may have kept its verdict from making it a letter. */
function needsDelivery(row: MessageRow): boolean {
  return !row.letter && (!isClosed(row, 0) || needsLetter(row))
}
