import { useReducer } from 'preact/hooks'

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
