import { type AnswerTo, LIMITS, type Signature } from '../../operator/protocol.ts'
import { readPages } from '../answers.ts'
import type { Context, TargetFlags } from '../context.ts'
import { EXIT } from '../exit.ts'
import { followRun, printRun } from '../follow.ts'
import { exitCodeOf, RUN_COLUMNS } from '../receipt.ts'
import { signatureOf } from '../selection.ts'
import { table } from '../table.ts'
import { connect } from '../target.ts'

export async function runs(context: Context, flags: TargetFlags & { limit?: number }): Promise<number> {
  const { terminal } = context
  const { operate } = await connect(context, flags)
  const { limit = 20 } = flags
  const { runs: found, next } = await readPages<AnswerTo<{ action: 'runs' }>>(
    (soFar) =>
      operate({ action: 'runs', limit: Math.min(limit - (soFar?.runs.length ?? 0), LIMITS.runs), next: soFar?.next }),
    (soFar, page) => ({ runs: soFar.runs.concat(page.runs) }),
    (soFar) => soFar.runs.length < limit,
  )

  terminal.result(flags, { runs: found, next }, () =>
    found.length > 0 ? table(found, RUN_COLUMNS, terminal.width) : ['There has been no run.'],
  )
  if (next && !flags.json) terminal.note(['There are more. Raise --limit to see them.'])
  return EXIT.ok
}

/** Ctrl-C only stops the watching: the run may be someone else's. */
export async function follow(context: Context, flags: TargetFlags & { wait?: number }, runId: string): Promise<number> {
  const target = await connect(context, flags)
  const [first, { access }] = await Promise.all([
    target.operate({ action: 'progress', runId }),
    target.operate({ action: 'consumers' }),
  ])
  const interrupt = context.catchInterrupt()
  const run = await followRun(context, target, first, { interrupt, timeoutMs: flags.wait, onlyReads: !access.operate })
  printRun(context, target, run, flags)
  return interrupt.aborted ? EXIT.interrupted : exitCodeOf(run)
}

export async function cancel(context: Context, flags: TargetFlags & Signature, runId: string): Promise<number> {
  const target = await connect(context, flags)
  const asked = await target.operate({ action: 'cancel', runId, ...signatureOf(flags) })
  const run = await followRun(context, target, asked, { interrupt: context.catchInterrupt(), timeoutMs: 0 })
  printRun(context, target, run, flags)
  return run.state === 'running' ? EXIT.pending : EXIT.ok
}
