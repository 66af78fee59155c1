import { useEffect, useLayoutEffect, useReducer, useRef, useState } from 'preact/hooks'

const PAUSE_MS = 500

/** The text as it was when the typing last paused. */
export function useDebounced(text: string): string {
  const [debounced, setDebounced] = useState(text)
  useEffect(() => {
    const timer = setTimeout(setDebounced, PAUSE_MS, text)
    return () => clearTimeout(timer)
  }, [text])
  return debounced
}

const kept = new Map<string, unknown>()

/** State that outlives its screen, until the page is reloaded. Each `key` has its own, which starts as undefined. */
export function useKept<State>(key: string): [State | undefined, (state: State | undefined) => void] {
  const [, render] = useReducer<number, void>((renders) => renders + 1, 0)
  function set(state: State | undefined) {
    kept.set(key, state)
    render()
  }
  // Only this key's own setter has written it.
  return [kept.get(key) as State | undefined, set]
}

/** An effect that leaves out the first render. */
export function useOnChange(value: unknown, effect: () => void): void {
  const last = useRef(value)
  useLayoutEffect(() => {
    if (last.current !== value) effect()
    last.current = value
  }, [value])
}
