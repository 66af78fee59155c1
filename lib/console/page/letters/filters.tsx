import { useState } from 'preact/hooks'
import { FAILURE_CLASSES } from '../../../policy/classes.ts'
import { useDeployment } from '../data/deployment.ts'
import { go, linkTo, type Query } from '../ui/router.ts'
import { SearchBox, searchIn } from './search-box.tsx'
import { boundsIn, TimeRange } from './time-range.tsx'

type Choices = [value: string, label: string][]

const named = (values: readonly string[]): Choices => values.map((value) => [value, value])

const STATUSES = Object.entries({
  '': 'Open',
  retrying: 'Retrying',
  blocked: 'Blocked',
  replaying: 'Replaying',
  resolved: 'Resolved',
  sent: 'Sent',
  discarded: 'Discarded',
  any: 'Any letter',
})
const AGES = Object.entries({
  '': 'Any time',
  '15m': 'Last 15 minutes',
  '1h': 'Last hour',
  '6h': 'Last 6 hours',
  '1d': 'Last 24 hours',
  '7d': 'Last 7 days',
  between: 'From and to…',
})
const ORDERS = Object.entries({ '': 'Newest first', oldest: 'Oldest first' })

export function Filters({ query }: { query: Query }) {
  const status = useDeployment().status.value
  const consumers = status?.consumers.map(({ name }) => name) ?? []
  const causes = status?.incidents.flatMap(({ causes }) => causes) ?? []
  const group = status?.groups.find(({ id }) => id === query.group) ?? causes.find(({ group }) => group === query.group)
  const change = (changes: Query) => go(linkTo('/letters', { ...query, ...changes }))
  const menus: Record<string, { label: string; choices: Choices }> = {
    consumer: { label: 'Consumer', choices: [['', 'Any consumer'], ...named(consumers)] },
    class: { label: 'Class', choices: [['', 'Any class'], ...named(FAILURE_CLASSES)] },
    status: { label: 'Status', choices: STATUSES },
    order: { label: 'Order', choices: ORDERS },
  }
  const bounds = boundsIn(query)
  const [asksRange, setAsksRange] = useState(false)
  const showsRange = asksRange || !!bounds
  function chooseAge(age: string) {
    setAsksRange(age === 'between')
    if (age !== 'between') change({ since: age, until: '', diedSince: '', diedUntil: '' })
  }
  const withControls: string[] = [searchIn(query), 'since', ...Object.keys(menus), ...(bounds ?? [])]
  const others = Object.entries(query).filter(([name]) => !withControls.includes(name))
  return (
    <search class="filters row">
      <SearchBox query={query} change={change} />
      {others.map(([name, value]) => (
        <button
          key={name}
          type="button"
          class="chip"
          aria-label={`Remove filter ${name}: ${value}`}
          onClick={() => change({ [name]: undefined })}
        >
          <span>
            {name}: {name === 'group' && group ? group.error : value}
          </span>
          ×
        </button>
      ))}
      {Object.entries(menus).map(([name, menu]) => (
        <Menu key={name} {...menu} value={query[name] ?? ''} choose={(value) => change({ [name]: value })} />
      ))}
      <Menu label="Time" choices={AGES} value={showsRange ? 'between' : (query.since ?? '')} choose={chooseAge} />
      {showsRange && <TimeRange query={query} change={change} />}
    </search>
  )
}

function Menu(props: { label: string; choices: Choices; value: string; choose(value: string): void }) {
  const { label, choices, value, choose } = props
  // The address may hold a value that the menu does not offer.
  const all: Choices = choices.some(([choice]) => choice === value) ? choices : [...choices, [value, value]]
  return (
    <select aria-label={label} value={value} onChange={(event) => choose(event.currentTarget.value)}>
      {all.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  )
}
