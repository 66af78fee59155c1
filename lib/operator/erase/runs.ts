/**
 * Removes from stored runs what they hold of a person: fixes, filters, reasons and examples of errors. A run is first
 * marked, and stays on a list until it has ended and the rest is done.
 */

import pMap from 'p-map'
import { positionAt } from '../../store/letter-index.ts'
import { unconfined } from '../access/scope.ts'
import { AT_ONCE, type Deadline, type OperatorContext } from '../context.ts'
import { ERASED_SELECTION, ERASING_RUNS, type StoredRun, storedRuns } from '../runs/state.ts'
import { queryShards } from '../table/indexes.ts'
import type { Seen } from '../table/records.ts'
import { findRuns, listedRuns, mayTouch, type Person, type Unfinished } from './find-runs.ts'
import { isReasonInLetters, removeReasonFromLetters } from './reasons.ts'

/**
 * `pending` has the ids of the runs that are left for later. `mayStillHave` says whether a run that is still going may
 * have read a message before its erasure.
 */
export async function eraseFromRuns(caller: OperatorContext, person: Person, deadline: Deadline) {
  const context = unconfined(caller)
  const { concerned, running } = await findRuns(caller, person)
  const ids = new Set(person.unfinished.map(({ row }) => row.id))
  function marked(run: StoredRun): StoredRun {
    const isInReason = run.erasing?.isInReason || concerned.get(run.runId)?.isInReason === true
    const erased = withoutText(run, (id) => ids.has(id))
    return { ...erased, reason: isInReason ? undefined : run.reason, erasing: { isInReason } }
  }
  // All are marked before any spec is deleted, since only the specs say which runs belong together.
  const stored = await storedRuns.readMany(context, [...concerned.keys()])
  const runs = await pMap(stored.values(), (seen) => storedRuns.change(context, seen, marked), AT_ONCE)
  const finishOne = async (seen: Seen<StoredRun>) => ((await finish(context, seen, deadline)) ? [] : seen.name)
  return {
    pending: (await pMap(runs, finishOne, { concurrency: 4 })).flat(),
    mayStillHave: ({ row, erasedAt }: Unfinished) =>
      running.some((run) => run.startedAt <= erasedAt && mayTouch(run, row.consumer)),
  }
}

/** False if the run still needs its spec, or time ran out. */
async function finish(context: OperatorContext, seen: Seen<StoredRun>, deadline: Deadline): Promise<boolean> {
  const { progress, erasing, reason } = seen.value
  if (progress.state === 'running') return false
  if (erasing?.isInReason && !(await removeReasonFromLetters(context, seen.value, deadline))) return false
  // While other people's letters have the reason, the run keeps it too, so that a later erasure can find it there.
  const isShared = reason !== undefined && (await isReasonInLetters(context, seen.value, deadline))
  if (isShared === undefined) return false
  await deleteSpec(context, seen)
  await storedRuns.change(context, seen, (run) =>
    // Another erasure may have found its own person in the reason meanwhile.
    run.erasing?.isInReason && !erasing?.isInReason
      ? undefined
      : { ...run, reason: isShared ? run.reason : undefined, erasing: undefined },
  )
  return true
}

export async function hasUnfinishedRuns(context: OperatorContext): Promise<boolean> {
  const { done } = await queryShards(context, { index: 'groups', partitions: [ERASING_RUNS], expected: 1 }).next()
  return !done
}

/** For `archiveRetention`. The rows leave the list of runs, and DynamoDB then deletes them. */
export async function expireRuns(context: OperatorContext, before: number): Promise<void> {
  const expiredAt = context.host.now()
  async function expire(seen: Seen<StoredRun>): Promise<void> {
    await deleteSpec(context, seen)
    await storedRuns.change(context, seen, (run) => ({ ...withoutText(run, () => true), reason: undefined, expiredAt }))
  }
  for await (const runs of listedRuns(context, 'ended', positionAt(before))) await pMap(runs, expire, AT_ONCE)
}

function deleteSpec(context: OperatorContext, { name }: Seen<StoredRun>): Promise<void> {
  return context.archive.deleteUnder(`runs/${name}/`)
}

/** The run without its title, its errors, and these letters as examples. Who ran it, when, and its counts stay. */
function withoutText({ progress, cancelled, ...run }: StoredRun, isErased: (id: string) => boolean): StoredRun {
  return {
    ...run,
    selection: ERASED_SELECTION,
    cancelled: cancelled && { ...cancelled, reason: undefined },
    progress: {
      ...progress,
      stoppedBecause: progress.stoppedBecause && 'The reason has been erased.',
      trouble: undefined,
      failures: progress.failures.filter(({ id }) => !isErased(id)),
      leftLetters: progress.leftLetters.filter(({ id }) => !isErased(id)),
    },
  }
}
