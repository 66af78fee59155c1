import type { Finding, Run } from '../operator/protocol.ts'
import { inFlags } from './advice.ts'
import { EXIT } from './exit.ts'
import { type Column, table } from './table.ts'
import type { Target } from './target.ts'
import { type Line, spaced, toned } from './terminal.ts'
import { actorOf, timeOf } from './text.ts'

export function exitCodeOf({ state, receipt, left, paused }: Run): number {
  if (state === 'running') return EXIT.pending
  if (state !== 'finished' || receipt.deadAgain > 0 || receipt.lost || left > 0) return EXIT.attention
  return receipt.waiting > 0 || paused ? EXIT.pending : EXIT.ok
}

export const isPending = ({ state, receipt }: Run) => state === 'running' || receipt.waiting > 0

const BAR_WIDTH = 20

export function progressOf(run: Run): string {
  const { action, inPlace, taken, left, total, receipt, trouble, waitingUntil, paused } = run
  const filled = total ? Math.min(Math.floor((BAR_WIDTH * (taken + left)) / total), BAR_WIDTH) : 0
  const bar = `${'█'.repeat(filled).padEnd(BAR_WIDTH, '░')} ${taken + left}/${total ?? '?'}`
  if (trouble) return `${bar}  held up: ${inFlags(trouble)}`
  if (paused) return `${bar}  waiting for the pause of ${paused.map(({ consumer }) => consumer).join(', ')}`
  if (waitingUntil) return `${bar}  waiting until ${timeOf(waitingUntil)} to see whether they come back`
  if (action !== 'replay' || inPlace) return bar
  const through = receipt.sent ? `${receipt.sent} sent` : `${receipt.resolved + receipt.skipped} resolved`
  return `${bar}  ${through}, ${receipt.deadAgain} dead again, ${receipt.waiting} waiting`
}

export function receiptOf(run: Run, { command }: Target, width: number): Line[] {
  const exitCode = exitCodeOf(run)
  const failures = run.failures.map((failure) => ({ ...failure, outcome: failure.class, reason: failure.error }))
  const reasons = [run.stoppedBecause, run.trouble].filter((reason) => reason && !run.summary.includes(reason))
  return spaced([
    [
      toned(exitCode === EXIT.ok ? 'green' : 'yellow', inFlags(run.summary)),
      ...reasons.map((reason) => inFlags(reason ?? '')),
    ],
    findingsTable(run.leftLetters, 'left because', width),
    findingsTable(failures, 'failed again', width),
    isPending(run) ? [`To see how it ends: ${command('follow', run.runId)}`] : [],
  ])
}

export function findingsTable(findings: Finding<string>[], title: string, width: number): Line[] {
  const columns: Column<Finding<string>>[] = [
    { title: 'id', cell: ({ id }) => id },
    { title, cell: ({ outcome }) => outcome },
    { title: 'why', cell: ({ reason }) => reason && inFlags(reason), shrinks: true },
  ]
  return table(findings, columns, width)
}

export const RUN_COLUMNS: Column<Run>[] = [
  { title: 'run', cell: (run) => run.runId },
  { title: 'started', cell: (run) => timeOf(run.startedAt) },
  { title: 'action', cell: (run) => run.action },
  { title: 'state', cell: (run) => run.state, tone: (run) => (run.state === 'stopped' ? 'red' : undefined) },
  { title: 'taken', cell: (run) => run.taken },
  { title: 'dead again', cell: (run) => run.receipt.deadAgain || undefined },
  { title: 'by', cell: actorOf, shrinks: true },
  { title: 'selection', cell: (run) => run.selection, shrinks: true },
]
