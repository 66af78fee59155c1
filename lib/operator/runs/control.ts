import { createHash } from 'node:crypto'
import { SECOND } from '../../settings.ts'
import { confinedTo, covers } from '../access/scope.ts'
import type { CancelRequest, ResumeRequest, Run } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import { groupCounters } from '../counters/counters.ts'
import { errorTextOf, LIMITS, RequestError } from '../request-error.ts'
import type { Seen } from '../table/records.ts'
import { drive } from './engine.ts'
import { scheduleWakeUp } from './lease.ts'
import { reportOn } from './report.ts'
import { type RunRequest, specOf, titleOf } from './request.ts'
import { type RunSpec, storeSpec } from './spec.ts'
import { noProgress, requireRun, type StoredRun, storedRuns } from './state.ts'

export async function startRun(context: OperatorContext, request: RunRequest): Promise<Run> {
  const { runId = context.host.uuid(), waitSeconds, ...what } = request
  const digest = createHash('sha256').update(JSON.stringify(what)).digest('hex').slice(0, 32)
  const orderKey = `runs/${runId}/${digest}.json`
  const earlier = request.runId ? await storedRuns.read(context, runId) : undefined
  const run = earlier ?? (await createRun(context, request, runId, orderKey))
  if (run.value.orderKey !== orderKey || !covers(context, run.value.consumers)) {
    throw new RequestError(`Run "${runId}" was started by a different request. Use a new "runId", or leave it out.`)
  }
  return workOn(context, run, { waitSeconds })
}

async function createRun(context: OperatorContext, request: RunRequest, runId: string, orderKey: string) {
  const { action, by, reason } = request
  const { spec } = await specOf(context, request)
  const { principal } = context
  await storeSpec(context, orderKey, { ...spec, principal })
  const consumers = await consumersOf(context, spec)
  const selection = await titleOf(context, request, spec)
  const startedAt = context.began
  const run = {
    runId,
    action,
    inPlace: spec.inPlace,
    selection,
    by,
    principal,
    reason,
    orderKey,
    startedAt,
    consumers,
    progress: noProgress(startedAt),
  }
  return (await storedRuns.replace(context, { name: runId }, run)) ?? requireRun(context, runId)
}

/** The consumers that a run can touch. Nothing means all. */
async function consumersOf(context: OperatorContext, { selection, to }: RunSpec): Promise<string[] | undefined> {
  const { consumer, group } = 'filter' in selection ? selection.filter : {}
  const only = consumer ?? (group && (await groupCounters.read(context, group))?.value.consumer)
  const names =
    'named' in selection ? selection.named.map((each) => each.consumer) : only ? [only] : context.confined?.to
  return names && [...new Set(to ? [...names, to] : names)]
}

export async function resumeRun(context: OperatorContext, request: ResumeRequest): Promise<Run> {
  return workOn(context, await requireRun(context, request.runId), request)
}

export async function cancelRun(context: OperatorContext, { runId, by, reason }: CancelRequest): Promise<Run> {
  const run = await storedRuns.change(context, await requireRun(context, runId), (stored) =>
    stored.progress.state === 'running' && !stored.cancelled
      ? { ...stored, cancelled: { by, reason, principal: context.principal } }
      : undefined,
  )
  return workOn(context, run, { waitSeconds: 0 })
}

async function workOn(
  context: OperatorContext,
  run: Seen<StoredRun>,
  options: Omit<ResumeRequest, 'runId'>,
): Promise<Run> {
  const { unattended, waitSeconds = LIMITS.waitSeconds } = options
  const wakeUp = ({ value }: Seen<StoredRun>) =>
    value.progress.state === 'running' ? scheduleWakeUp(context, run.name) : undefined

  await wakeUp(run)
  const deadline = unattended ? context.budget.until('invocation') : context.budget.after(waitSeconds * SECOND)
  const after = await drive(confinedTo(context, run.value.consumers), run, deadline).catch((cause) => {
    // A bare AWS error would let the caller think that nothing will happen.
    throw new Error(`Run "${run.name}" was interrupted, and will go on by itself. ${errorTextOf(cause)}`, { cause })
  })
  const unscheduled = await wakeUp(after)
  const report = await reportOn(context, after)
  if (!unscheduled || report.trouble) return report
  return { ...report, trouble: `It cannot wake itself (${unscheduled}). Send "resume", or wait for the hourly sweep.` }
}
