import type { Group } from '../../../operator/protocol.ts'
import { operate } from '../data/api.ts'
import { useLoaded } from '../data/use-loaded.ts'
import { Card } from '../ui/card.tsx'
import { go, linkTo } from '../ui/router.ts'
import { Ready } from '../ui/states.tsx'
import { useOnChange } from '../ui/use-on-change.ts'
import { Plot } from './plot.tsx'

const RANGES = { '3 hours': 3, '24 hours': 24, '7 days': 168, '30 days': 720 }

export function Deaths({ hours, groups }: { hours: number; groups: Group[] }) {
  const deaths = useLoaded(['deaths', hours], (signal) => operate({ action: 'deaths', hours }, signal))
  // Keeps the plot in step with the headline.
  useOnChange(groups.map(({ lastSeen }) => lastSeen).join(), deaths.reload)
  const ranges = Object.entries(RANGES).map(([label, range]) => (
    <button
      key={label}
      type="button"
      class="quiet"
      aria-pressed={range === hours}
      onClick={() => go(linkTo('/', { hours: String(range) }))}
    >
      {label}
    </button>
  ))
  return (
    <Card title="Deaths" aside={ranges}>
      <div class="deaths padded">
        <Ready loaded={deaths}>
          {(answer) => <Plot deaths={answer} marked={groups[0]} certain={deaths.certain} />}
        </Ready>
      </div>
    </Card>
  )
}
