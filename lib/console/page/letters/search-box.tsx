import { useEffect, useRef, useState } from 'preact/hooks'
import { Select } from '../ui/controls.tsx'
import type { Query } from '../ui/router.ts'

const PLACES = { text: 'In errors, subjects and ids', contains: 'In bodies' }

/** The filter of the address that the box stands for. */
export const searchIn = (query: Query) => (query.contains && !query.text ? 'contains' : 'text')

/** Searches on Enter, not on each key: a search reads every letter that the other filters allow. */
export function SearchBox({ query, change }: { query: Query; change(changes: Query): void }) {
  const input = useRef<HTMLInputElement>(null)
  const current = searchIn(query)
  const text = query[current] ?? ''
  const [place, setPlace] = useState<string>(current)
  useEffect(() => {
    if (input.current) input.current.value = text
    if (text) setPlace(current)
  }, [current, text])
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      if (event.key !== '/' || document.activeElement?.matches('[type=search], dialog *')) return
      event.preventDefault()
      input.current?.select()
    }
    addEventListener('keydown', focusOnSlash)
    return () => removeEventListener('keydown', focusOnSlash)
  }, [])

  const search = (name: string) => change({ [current]: undefined, [name]: input.current?.value.trim() })
  function choose(name: string) {
    setPlace(name)
    if (input.current?.value) search(name)
  }
  return (
    <>
      <input
        ref={input}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search, then Enter"
        onKeyDown={({ key }) => key === 'Enter' && search(place)}
        onInput={({ currentTarget }) => text && !currentTarget.value && search(place)}
      />
      <Select label="Where to look" choices={Object.entries(PLACES)} value={place} choose={choose} />
    </>
  )
}
