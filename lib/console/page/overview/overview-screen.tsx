import type { Group, StatusAnswer } from '../../../dead-letters/protocol.ts'
import { useDeployment } from '../data/deployment.ts'
import { count, plural, sum } from '../ui/format.ts'
import { IntakeNotice } from '../ui/intake.tsx'
import { ClassLabel, Version, When } from '../ui/labels.tsx'
import { linkTo, runLink } from '../ui/router.ts'
import { Notice, Ready } from '../ui/states.tsx'
import { Consumers } from './consumers.tsx'
import { Deaths } from './deaths.tsx'
import { Groups, groupLink } from './groups.tsx'

export function OverviewScreen({ hours }: { hours: number }) {
  const { status } = useDeployment()
  return (
    <Ready loaded={status} what="Collecting dead letters…">
      {(status) => {
        const [largest] = status.groups.toSorted((a, b) => b.count - a.count)
        return (
          <>
            <Headline status={status} largest={largest} />
            <IntakeNotice intake={status.intake} behind={status.countsBehind} />
            {status.runs.map(({ runId, action, selection }) => (
              <Notice key={runId} tone="busy" action={<a href={runLink(runId)}>Watch it</a>}>
                <strong>A {action} is running:</strong> {selection}
              </Notice>
            ))}
            <div class="columns overview">
              <Deaths
                hours={hours}
                latestDeath={status.groups
                  .map(({ lastSeen }) => lastSeen)
                  .sort()
                  .at(-1)}
                marked={largest}
              />
              <Consumers consumers={status.consumers} />
            </div>
            <Groups status={status} />
          </>
        )
      }}
    </Ready>
  )
}

/** What broke, since when, and in which version. */
function Headline({ status, largest }: { status: StatusAnswer; largest: Group | undefined }) {
  const open = sum(status.consumers.map(({ letters }) => letters.open))
  const replaying = sum(status.consumers.map(({ letters }) => letters.replaying))
  const calm = open + replaying + status.intake.left === 0 && !status.countsBehind
  return (
    <div class="heading">
      <div>
        <h1>
          {calm ? 'No dead letters' : plural(open, 'open letter')}
          {replaying > 0 && <a href={linkTo('/letters', { status: 'replaying' })}>{count(replaying)} replaying</a>}
        </h1>
        {largest && (
          <p class="lead">
            Largest {status.moreGroups && 'recent '}group: {count(largest.count)} <ClassLabel name={largest.class} /> in{' '}
            <b>{largest.consumer}</b>, <a href={groupLink(largest)}>{largest.error}</a>, since{' '}
            <b>
              <When at={largest.firstSeen} />
            </b>{' '}
            (<When at={largest.firstSeen} as="age" />)
            {largest.versions[0] && (
              <>
                , first in version <Version version={largest.versions[0].version} />
              </>
            )}
          </p>
        )}
      </div>
      <span class="muted">
        As of <When at={status.now} as="exact" />
      </span>
    </div>
  )
}
