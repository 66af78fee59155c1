import { useEffect, useRef, useState } from 'preact/hooks'
import { FAILURE_CLASSES } from '../../../policy/classes.ts'
import { useDeployment } from '../data/deployment.ts'
import { go, linkTo, type Query } from '../ui/router.ts'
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
  const withControls: string[] = ['text', 'since', ...Object.keys(menus), ...(bounds ?? [])]
  const others = Object.entries(query).filter(([name]) => !withControls.includes(name))
  return (
    <search class="filters row">
      <SearchBox text={query.text ?? ''} search={(text) => change({ text })} />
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

/** Searches on Enter, not on each key: a search reads every letter that the other filters allow. */
function SearchBox({ text, search }: { text: string; search(text: string): void }) {
  const input = useRef<HTMLInputElement>(null)
  useEffect(() => {
    if (input.current) input.current.value = text
  }, [text])
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      if (event.key !== '/' || document.activeElement?.matches('[type=search], dialog *')) return
      event.preventDefault()
      input.current?.select()
    }
    addEventListener('keydown', focusOnSlash)
    return () => removeEventListener('keydown', focusOnSlash)
  }, [])
  return (
    <input
      ref={input}
      type="search"
      aria-label="Search"
      aria-keyshortcuts="/"
      placeholder="Search errors, subjects and ids, then Enter"
      onKeyDown={({ key, currentTarget }) => key === 'Enter' && search(currentTarget.value.trim())}
      onInput={({ currentTarget }) => text && !currentTarget.value && search('')}
    />
  )
}
