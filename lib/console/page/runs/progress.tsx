import type { Run } from '../../../dead-letters/protocol.ts'
import { Card } from '../ui/card.tsx'
import { type Figure, Figures } from '../ui/figures.tsx'
import { count, plural } from '../ui/format.ts'
import { VERBS } from './state-badge.tsx'

function figuresOf({ action, receipt, taken, left }: Run): Figure[] {
  const leftAlone: Figure = { label: 'left as they were', amount: left, tone: 'warn' }
  if (action !== 'replay') return [{ label: VERBS[action].taken, amount: taken, tone: 'good' }, leftAlone]
  return [
    { label: 'resolved', amount: receipt.resolved, tone: 'good' },
    { label: 'skipped', amount: receipt.skipped, tone: 'plain' },
    { label: 'dead again', amount: receipt.deadAgain, tone: 'bad' },
    { label: 'still waiting', amount: receipt.waiting, tone: 'busy' },
    leftAlone,
  ]
}

export function Progress({ run }: { run: Run }) {
  const { state, action, taken, left, total } = run
  const figures = figuresOf(run)
  const untouched = (total ?? 0) - taken - left
  const summary = `${count(taken)}${total === undefined ? '' : ` of ${count(total)}`} ${VERBS[action].taken}`
  return (
    <Card title={state === 'running' ? 'Progress' : 'Receipt'} aside={<b>{summary}</b>}>
      <div class="padded stack">
        <div
          class="progress"
          role="progressbar"
          aria-label={summary}
          aria-valuenow={total && taken + left}
          aria-valuemax={total}
        >
          {figures.map(({ label, amount, tone }) =>
            total && amount > 0 ? (
              <i key={label} data-tone={tone} style={{ width: `${(100 * amount) / total}%` }} />
            ) : null,
          )}
        </div>
        <Figures figures={figures} />
        {state === 'running' && <p class="muted">The run goes on if you close this page.</p>}
        {untouched > 0 && state !== 'running' && (
          <p class="muted">
            It did not come to the other {plural(untouched, 'letter')}. <a href="/letters">See what is open</a>
          </p>
        )}
      </div>
    </Card>
  )
}
