import { useState } from 'preact/hooks'
import type { Run } from '../../../operator/protocol.ts'
import { SECOND } from '../../../settings.ts'
import { operate } from '../data/api.ts'
import { usePages } from '../data/use-loaded.ts'
import { count } from '../ui/format.ts'
import { Actor, StateBadge, VERBS, When } from '../ui/labels.tsx'
import { runLink } from '../ui/router.ts'
import { Empty, Ready } from '../ui/states.tsx'
import { type Column, Table } from '../ui/table.tsx'

const ofReceipt = (name: 'resolved' | 'deadAgain') => (run: Run) => run.action === 'replay' && count(run.receipt[name])

const COLUMNS: Column<Run>[] = [
  { head: 'Started', cell: (run) => <When at={run.startedAt} /> },
  {
    head: 'Run',
    kind: 'fills',
    cell: (run) => (
      <a href={runLink(run.runId)} title={run.selection}>
        <b>{VERBS[run.action].title}</b> {run.selection}
      </a>
    ),
  },
  { head: 'By', minor: true, cell: (run) => <Actor {...run} /> },
  { head: 'Reason', minor: true, kind: 'clipped', cell: (run) => <span title={run.reason}>{run.reason}</span> },
  { head: 'Taken', minor: true, kind: 'number', cell: (run) => count(run.taken) },
  { head: 'Resolved', minor: true, kind: 'number', cell: ofReceipt('resolved') },
  { head: 'Dead again', minor: true, kind: 'number', cell: ofReceipt('deadAgain') },
  { head: 'State', cell: (run) => <StateBadge run={run} /> },
]

export function RunsScreen() {
  const [wanted, setWanted] = useState(1)
  const pages = usePages(['runs'], (next, signal) => operate({ action: 'runs', next }, signal), {
    wantsMore: (pages) => pages.length < wanted,
    refresh: ([first]) => (first?.runs.some(({ state }) => state === 'running') ? 3 * SECOND : undefined),
  })
  // A run that ends between two pages is on both.
  const runs = [...new Map(pages.value?.flatMap(({ runs }) => runs).map((run) => [run.runId, run])).values()]
  return (
    <>
      <h1>Runs</h1>
      <section class="card" aria-label="Runs">
        <Ready loaded={pages}>
          {() =>
            runs.length > 0 ? (
              <Table rows={runs} keyOf={({ runId }) => runId} columns={COLUMNS} />
            ) : (
              <Empty title={pages.certain ? 'No runs yet' : 'None found so far'}>
                Each replay, retry and discard leaves its receipt here.
              </Empty>
            )
          }
        </Ready>
        {pages.value?.at(-1)?.next && (
          <footer class="row">
            <button type="button" disabled={pages.loadingMore} onClick={() => setWanted(wanted + 1)}>
              Show older runs
            </button>
          </footer>
        )}
      </section>
    </>
  )
}
