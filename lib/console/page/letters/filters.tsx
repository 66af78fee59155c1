import { useState } from 'preact/hooks'
import { FAILURE_CLASSES } from '../../../policy/classes.ts'
import { MINUTE } from '../../../settings.ts'
import { useDeployment } from '../data/deployment.ts'
import { type Choices, named, Select } from '../ui/controls.tsx'
import { go, linkTo, type Query } from '../ui/router.ts'
import { SearchBox, searchIn } from './search-box.tsx'

const STATUSES = Object.entries({
  '': 'Open',
  retrying: 'Retrying',
  deferred: 'Deferred',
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

/** The address may hold a value that the menu does not offer. */
function Menu({ choices, value, ...props }: Parameters<typeof Select>[0]) {
  const isOffered = choices.some(([choice]) => choice === value)
  return <Select {...props} value={value} choices={isOffered ? choices : [...choices, [value, value]]} />
}

/** The filters on a letter's first death, and those on any of its deaths, which a bar of the plot leads to. */
const BOUNDS = [
  ['since', 'until'],
  ['diedSince', 'diedUntil'],
] as const

/** An address reads the plus of `+05:30` as a space. */
const timeIn = (text = '') =>
  /^\d{4}-/.test(text) ? Date.parse(text.replace(/ (?=\d\d(:?\d\d)?$)(?<=:\d\d(\.\d+)? )/, '+')) : Number.NaN

/** The pair of filters that the address sets to fixed times, if it does. */
const boundsIn = (query: Query) => BOUNDS.find((names) => names.some((name) => timeIn(query[name])))

function asLocal(time: number): string {
  if (Number.isNaN(time)) return ''
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, 16)
}

/** From and to, in the operator's own time zone. The address gets UTC, so it means the same to a colleague. */
function TimeRange({ query, change }: { query: Query; change(changes: Query): void }) {
  const [since, until] = boundsIn(query) ?? BOUNDS[0]
  function apply(event: SubmitEvent) {
    event.preventDefault()
    const fields = [...(event.currentTarget instanceof HTMLFormElement ? new FormData(event.currentTarget) : [])]
    change(Object.fromEntries(fields.map(([name, local]) => [name, local ? new Date(`${local}`).toISOString() : ''])))
  }
  const field = (label: string, name: string) => (
    <label class="row">
      {label}
      <input key={query[name]} type="datetime-local" name={name} defaultValue={asLocal(timeIn(query[name]))} />
    </label>
  )
  return (
    <form class="row range" onSubmit={apply}>
      {field(since === 'since' ? 'First died from' : 'Died from', since)}
      {field('to', until)}
      <button type="submit">Apply</button>
      <span class="muted">In your time zone, {Intl.DateTimeFormat().resolvedOptions().timeZone}</span>
    </form>
  )
}
