import type { Group, StatusAnswer } from '../../../dead-letters/protocol.ts'
import type { Loaded } from '../data/use-loaded.ts'
import { count, plural, sum } from '../ui/format.ts'
import { isComplete } from '../ui/intake.tsx'
import { ClassLabel, Version, When } from '../ui/labels.tsx'
import { linkTo } from '../ui/router.ts'
import { groupLink } from './groups.tsx'

interface Props {
  status: StatusAnswer
  freshness: Pick<Loaded<unknown>, 'current' | 'certain'>
}

/** What broke, since when, and in which version. */
export function Headline({ status, freshness }: Props) {
  const replaying = sum(status.consumers.map(({ letters }) => letters.replaying))
  const [largest] = status.groups
  return (
    <div class="heading">
      <div>
        <h1>
          {titleOf({ status, freshness })}
          {replaying > 0 && <a href={linkTo('/letters', { status: 'replaying' })}>{count(replaying)} replaying</a>}
        </h1>
        {largest && <Largest group={largest} />}
      </div>
      <span class="muted">
        {freshness.current && !freshness.certain ? 'Still counting, at' : 'As of'} <When at={status.now} as="exact" />
      </span>
    </div>
  )
}

function titleOf({ status, freshness }: Props): string {
  if (!freshness.current) return 'The status is not current'
  if (status.allClear) return freshness.certain ? 'No dead letters' : 'Counting…'
  const open = sum(status.consumers.map(({ letters }) => letters.open))
  const letters = plural(open, 'open letter')
  const [unreadable] = status.unreadable
  // Its parenthesis holds AWS's own words, which the notice below gives in full.
  if (unreadable) return `${unreadable.replace(/ \(.*/s, '')}${open > 0 ? `. At least ${letters}` : ''}`
  if (isComplete(status.intake) && !status.countsBehind) return letters
  return open > 0 ? `At least ${letters}` : 'Collecting dead letters…'
}

function Largest({ group }: { group: Group }) {
  return (
    <p class="lead">
      Largest group: {count(group.count)} <ClassLabel name={group.class} /> in <b>{group.consumer}</b>,{' '}
      <a href={groupLink(group)}>{group.error}</a>, since{' '}
      <b>
        <When at={group.firstSeen} />
      </b>{' '}
      (<When at={group.firstSeen} as="age" />)
      {group.versions[0] && (
        <>
          , first in version <Version version={group.versions[0].version} />
        </>
      )}
      {group.earliest && (
        <span class="muted">
          . It also has older letters, from <When at={group.earliest} />
        </span>
      )}
    </p>
  )
}
