import type { Run } from '../../../dead-letters/protocol.ts'
import { SECOND } from '../../../settings.ts'
import { Findings } from '../changes/findings.tsx'
import { operate } from '../data/api.ts'
import { useDeployment } from '../data/deployment.ts'
import { useAction } from '../data/use-action.ts'
import { useLoaded } from '../data/use-loaded.ts'
import { Card } from '../ui/card.tsx'
import { count } from '../ui/format.ts'
import { ClassLabel, When } from '../ui/labels.tsx'
import { letterLink } from '../ui/router.ts'
import { Notice, Problem, Ready } from '../ui/states.tsx'
import { Progress } from './progress.tsx'
import { StateBadge, VERBS } from './state-badge.tsx'

export function RunScreen({ runId }: { runId: string }) {
  const { mayChange } = useDeployment()
  const run = useLoaded<Run>(
    ['run', runId],
    // A watched run is worked on at once. Unwatched, it goes on whenever Scheduler next wakes it.
    (signal, last) =>
      last?.state === 'running' && mayChange
        ? operate({ action: 'resume', runId, waitSeconds: 1 }, signal)
        : operate({ action: 'progress', runId }, signal),
    {
      refresh: ({ state, receipt }) => (state === 'running' ? SECOND / 2 : receipt.waiting > 0 ? 'backoff' : undefined),
    },
  )
  const stop = useAction(() => operate({ action: 'cancel', runId }))
  return (
    <Ready loaded={run}>
      {(run) => (
        <>
          <div class="heading">
            <div>
              <div class="row">
                <h1>{VERBS[run.action].title}</h1>
                <span role="status">
                  <StateBadge run={run} />
                </span>
              </div>
              <p class="muted">
                {run.selection} · started <When at={run.startedAt} />
                {run.by && ` by ${run.by}`}
                {run.reason && ` · ${run.reason}`}
              </p>
            </div>
            {run.state === 'running' && mayChange && (
              <button type="button" class="danger" disabled={stop.busy} onClick={stop.run}>
                {stop.busy ? 'Stopping…' : 'Stop'}
              </button>
            )}
          </div>
          <Problem error={stop.error} />
          {run.trouble && <Notice tone="warn">Held up, and trying again: {run.trouble}</Notice>}
          {run.stoppedBecause && (
            <Notice tone={run.state === 'stopped' ? 'bad' : 'warn'}>
              {run.state === 'stopped' && <strong>It stopped itself. </strong>}
              {run.stoppedBecause}
            </Notice>
          )}
          <Progress run={run} />
          <Failures failures={run.failures} />
          {run.leftLetters.length > 0 && (
            <Card
              title="Left as they were"
              aside={
                run.left > run.leftLetters.length && (
                  <span class="muted">
                    The first {run.leftLetters.length} of {count(run.left)}
                  </span>
                )
              }
            >
              <div class="padded">
                <Findings findings={run.leftLetters} />
              </div>
            </Card>
          )}
        </>
      )}
    </Ready>
  )
}

function Failures({ failures }: Pick<Run, 'failures'>) {
  if (failures.length === 0) return null
  return (
    <Card title="First to fail again">
      <ul class="findings padded">
        {failures.map((failure) => (
          <li key={failure.id}>
            <a href={letterLink(failure.id)}>
              <code>{failure.id.slice(0, 8)}</code>
            </a>
            <ClassLabel name={failure.class} />
            <span>{failure.error}</span>
          </li>
        ))}
      </ul>
    </Card>
  )
}
