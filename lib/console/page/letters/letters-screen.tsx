import { useState } from 'preact/hooks'
import type { Intake, ListAnswer, ListRequest, Where } from '../../../dead-letters/protocol.ts'
import { useChanges } from '../changes/change-buttons.tsx'
import { operate } from '../data/api.ts'
import { useDeployment } from '../data/deployment.ts'
import { useLoaded } from '../data/use-loaded.ts'
import { IntakeNotice } from '../ui/intake.tsx'
import { ClassLabel, Version, When } from '../ui/labels.tsx'
import type { Query } from '../ui/router.ts'
import { Empty, Ready } from '../ui/states.tsx'
import { Filters } from './filters.tsx'
import { LetterTable } from './letter-table.tsx'
import { Pager } from './pager.tsx'
import { type Picked, SelectionBar } from './selection-bar.tsx'

const PAGE_SIZE = 50

export function LettersScreen({ query }: { query: Query }) {
  const { next, order, ...filters } = query
  return (
    <>
      <Heading groupId={filters.group} />
      <Filters query={{ ...filters, order }} />
      {/* A selection lasts across pages, and ends with its filters. */}
      <Results key={JSON.stringify(filters)} filters={filters} query={query} />
    </>
  )
}

function Heading({ groupId }: { groupId: string | undefined }) {
  const group = useDeployment().status.value?.groups.find(({ id }) => id === groupId)
  if (!group) return <h1>Letters</h1>
  return (
    <div class="heading">
      <div>
        <h1>{group.error}</h1>
        <p>
          <ClassLabel name={group.class} /> in <b>{group.consumer}</b>, first seen <When at={group.firstSeen} />{' '}
          <Version version={group.versions[0]?.version} />, last seen <When at={group.lastSeen} as="age" />
        </p>
      </div>
    </div>
  )
}

const whileCollecting = { refresh: ({ intake }: { intake: Intake }) => (intake.left > 0 ? 'backoff' : undefined) }

function Results({ filters, query }: { filters: Query; query: Query }) {
  // Every filter goes to the replay function, which refuses a misspelt one. To drop it would widen the selection.
  const where: Where = { status: 'open', ...filters }
  const order = query.order === 'oldest' ? 'oldest' : 'newest'
  const page = useLoaded(
    ['letters', query],
    (signal) => findPage({ where, order, next: query.next }, signal),
    whileCollecting,
  )
  const matching = useLoaded(['count', where], (signal) => operate({ action: 'count', where }, signal), whileCollecting)
  const [picked, setPicked] = useState<Picked>([])
  const selectable = useChanges(where.status ?? '').length > 0

  return (
    <>
      {page.value && <IntakeNotice intake={page.value.intake} />}
      <section class="card" aria-label="Letters">
        <SelectionBar
          where={where}
          matching={matching}
          sample={page.value?.letters[0]}
          picked={selectable ? picked : undefined}
          pick={setPicked}
          refresh={() => {
            if (!Array.isArray(picked)) setPicked([])
            page.reload()
            matching.reload()
          }}
        />
        <Ready loaded={page} what="Searching…">
          {({ letters, next }) => (
            <>
              {letters.length > 0 ? (
                <LetterTable
                  letters={letters}
                  mixed={where.status === 'any'}
                  picked={selectable ? picked : undefined}
                  pick={setPicked}
                />
              ) : (
                <Empty title={query.next ? 'No more letters' : 'No letters match'}>
                  <a href="/letters?status=any">Show letters of every kind and status</a>
                </Empty>
              )}
              <Pager query={query} next={next} />
            </>
          )}
        </Ready>
      </section>
    </>
  )
}

/** A search can run out of time with nothing found yet. An empty page would read as "nothing matches", so go on. */
async function findPage(request: ListRequest, signal: AbortSignal): Promise<ListAnswer> {
  let page = await operate({ action: 'list', ...request, limit: PAGE_SIZE })
  while (page.letters.length === 0 && page.next && !signal.aborted) {
    page = await operate({ action: 'list', ...request, limit: PAGE_SIZE, next: page.next })
  }
  return page
}
