import { MINUTE } from '../../../settings.ts'
import type { Query } from '../ui/router.ts'

/** The filters on a letter's first death, and those on any of its deaths, which a bar of the plot leads to. */
const BOUNDS = [
  ['since', 'until'],
  ['diedSince', 'diedUntil'],
] as const

/** An address reads the plus of `+05:30` as a space. */
const timeIn = (text = '') =>
  /^\d{4}-/.test(text) ? Date.parse(text.replace(/ (?=\d\d(:?\d\d)?$)(?<=:\d\d(\.\d+)? )/, '+')) : Number.NaN

/** The pair of filters that the address sets to fixed times, if it does. */
export const boundsIn = (query: Query) => BOUNDS.find((names) => names.some((name) => timeIn(query[name])))

function asLocal(time: number): string {
  if (Number.isNaN(time)) return ''
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, 16)
}

/** From and to, in the operator's own time zone. The address gets UTC, so it means the same to a colleague. */
export function TimeRange({ query, change }: { query: Query; change(changes: Query): void }) {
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
