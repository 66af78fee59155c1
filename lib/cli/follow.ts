import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { isRefusal, type ReplayRequest, type RequestOf, type Run } from '../operator/protocol.ts'
import { MINUTE } from '../settings.ts'
import type { Context, JsonFlag } from './context.ts'
import { EXIT } from './exit.ts'
import { exitCodeOf, isPending, progressOf, receiptOf } from './receipt.ts'
import { type ChangeFlags, signatureOf } from './selection.ts'
import type { Target } from './target.ts'

/** How long the replay function works between two drawings of the progress bar. */
const STEP_SECONDS = 2
const POLL_MS = 400

type Change = ReplayRequest & Pick<Run, 'action'>

/** Starts a run and sees it to its end. Ctrl-C cancels it, since a run would otherwise go on by itself. */
export async function startRun(context: Context, target: Target, flags: ChangeFlags, change: Change): Promise<number> {
  // Chosen here, so that the run can be found even if no answer comes.
  const runId = randomBytes(6).toString('hex')
  const signature = signatureOf(flags)
  const interrupt = context.catchInterrupt()
  const cancel = () => target.operate({ action: 'cancel', runId, by: signature.by, reason: 'Ctrl-C' })
  // Cancel at once, without waiting for the current call. That fails if the run does not exist yet, so it is repeated below.
  interrupt.addEventListener('abort', () => cancel().catch(() => {}))
  try {
    const request = { ...change, ...signature, runId, waitSeconds: flags.detach ? 0 : STEP_SECONDS }
    // None of these is a dry run, so each is answered with its run.
    const started = await target.operate(request as RequestOf<'restore'>)
    let run = flags.detach ? started : await followRun(context, target, started, { interrupt, timeoutMs: flags.wait })
    if (interrupt.aborted && run.state === 'running') run = await cancel()
    printRun(context, target, run, flags)
    if (interrupt.aborted) return EXIT.interrupted
    return flags.detach && exitCodeOf(run) === EXIT.pending ? EXIT.ok : exitCodeOf(run)
  } catch (error) {
    if (!isRefusal(error))
      context.terminal.note([`The run may be going on by itself. See: ${target.command('follow', runId)}`])
    throw error
  }
}

interface Following {
  interrupt: AbortSignal
  /** How long to wait for outcomes. */
  timeoutMs?: number
  /** The caller's grant does not let it work on the run. */
  onlyReads?: boolean
}

/** Until the run has ended and its last outcomes are in, or would take longer than `timeoutMs`. */
export async function followRun(
  { terminal }: Context,
  { operate }: Target,
  started: Run,
  { interrupt, timeoutMs = MINUTE, onlyReads }: Following,
): Promise<Run> {
  const { runId } = started
  let run = started
  let giveUpAt = Date.now() + timeoutMs
  while (!interrupt.aborted && (isSending(run) || (isPending(run) && resumesAt(run) < giveUpAt))) {
    terminal.progress(progressOf(run))
    const wasSending = isSending(run)
    const request =
      run.state === 'running' && !onlyReads
        ? ({ action: 'resume', runId, waitSeconds: STEP_SECONDS } as const)
        : ({ action: 'progress', runId } as const)
    const [latest] = await Promise.all([operate(request), sleep(POLL_MS)])
    run = latest
    if (wasSending) giveUpAt = Date.now() + timeoutMs
  }
  return run
}

/** A replay to a watched queue can wait many minutes to see whether its letters come back, and any run for a pause. */
const isSending = ({ state, waitingUntil, paused }: Run) => state === 'running' && !waitingUntil && !paused

const resumesAt = ({ paused = [] }: Run) => Math.max(Date.now(), ...paused.map(({ until }) => Date.parse(until)))

export function printRun({ terminal }: Context, target: Target, run: Run, flags: JsonFlag): void {
  terminal.result(flags, run, () => receiptOf(run, target, terminal.width))
}
