import { createHash } from 'node:crypto'
import { SECOND } from '../../settings.ts'
import type { Desk } from '../desk.ts'
import { LIMITS, type RequestOf, type ResumeRequest, type Run } from '../protocol.ts'
import type { Seen } from '../records.ts'
import { messageOf, Refusal } from '../refusal.ts'
import { drive, scheduleWakeUp } from './drive.ts'
import { type OrderRequest, orderOf } from './order.ts'
import { reportOn } from './reports.ts'
import { storeOrder } from './stored-order.ts'
import { noProgress, requireRun, type StoredRun, storedRuns } from './stored-run.ts'
import { titleOf } from './title.ts'

export async function startRun(desk: Desk, request: OrderRequest): Promise<Run> {
  const { runId = desk.host.uuid(), waitSeconds, ...what } = request
  const digest = createHash('sha256').update(JSON.stringify(what)).digest('hex').slice(0, 32)
  const orderKey = `runs/${runId}/${digest}.json`
  const earlier = request.runId ? await storedRuns.read(desk, runId) : undefined
  const run = earlier ?? (await createRun(desk, request, runId, orderKey))
  if (run.value.orderKey !== orderKey) {
    throw new Refusal(`Run "${runId}" was started by a different request. Use a new "runId", or leave it out.`)
  }
  return workOn(desk, run, { waitSeconds })
}

async function createRun(desk: Desk, request: OrderRequest, runId: string, orderKey: string) {
  const { action, by, reason } = request
  const { order } = await orderOf(desk, request)
  await storeOrder(desk, orderKey, order)
  const selection = await titleOf(desk, request, order)
  const startedAt = desk.began
  const run = { runId, action, selection, by, reason, orderKey, startedAt, progress: noProgress(startedAt) }
  return (await storedRuns.replace(desk, { name: runId }, run)) ?? requireRun(desk, runId)
}

export async function resumeRun(desk: Desk, request: ResumeRequest): Promise<Run> {
  return workOn(desk, await requireRun(desk, request.runId), request)
}

export async function cancelRun(desk: Desk, { runId, by, reason }: RequestOf<'cancel'>): Promise<Run> {
  const run = await storedRuns.change(desk, await requireRun(desk, runId), (stored) =>
    stored.progress.state === 'running' && !stored.cancelled ? { ...stored, cancelled: { by, reason } } : undefined,
  )
  return workOn(desk, run, { waitSeconds: 0 })
}

async function workOn(desk: Desk, run: Seen<StoredRun>, options: Omit<ResumeRequest, 'runId'>): Promise<Run> {
  const { unattended, waitSeconds = LIMITS.waitSeconds } = options
  // Scheduler being down must not keep an operator from replaying.
  const wakeUp = ({ value }: Seen<StoredRun>) =>
    value.progress.state === 'running' ? scheduleWakeUp(desk, run.name).then(() => undefined, messageOf) : undefined

  await wakeUp(run)
  const deadline = desk.deadline(unattended ? Number.POSITIVE_INFINITY : waitSeconds * SECOND)
  const after = await drive(desk, run, deadline).catch((cause) => {
    // A bare AWS error would let the caller think that nothing will happen.
    throw new Error(`Run "${run.name}" was interrupted, and will go on by itself. ${messageOf(cause)}`, { cause })
  })
  const unscheduled = await wakeUp(after)
  const report = await reportOn(desk, after)
  if (!unscheduled || report.trouble) return report
  return { ...report, trouble: `It cannot wake itself (${unscheduled}). Send "resume", or wait for the hourly sweep.` }
}
