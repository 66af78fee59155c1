import { useLayoutEffect, useState } from 'preact/hooks'
import { SECOND } from '../../../settings.ts'

export interface Loaded<Value> {
  value?: Value
  error?: Error
  reload(): void
}

const AFTER_ERROR_MS = 5 * SECOND

/** For an outcome that usually comes within a second, and may take hours. */
export const backoff = (polls: number) => Math.min(0.4 * SECOND * 1.25 ** polls, 15 * SECOND)

/**
 * Loads again whenever `key` changes, and never shows one key's value under another. `refreshMs` says how soon to ask
 * again, if at all. Each request is a Lambda invocation, so a hidden tab makes none.
 */
export function useLoaded<Value>(
  key: string,
  load: (signal: AbortSignal, last?: Value) => Promise<Value>,
  refreshMs?: (value: Value, polls: number) => number | undefined,
): Loaded<Value> {
  const [state, setState] = useState<{ key: string; value?: Value; error?: Error }>({ key })
  const [round, setRound] = useState({ polls: 0 })
  const reload = () => setRound({ polls: 0 })
  const { value, error }: Partial<typeof state> = state.key === key ? state : {}

  useLayoutEffect(() => {
    const wanted = new AbortController()
    let timer: ReturnType<typeof setTimeout> | undefined
    function settle(outcome: { value?: Value; error?: Error }) {
      if (wanted.signal.aborted) return
      setState({ key, ...outcome })
      const wait = outcome.value === undefined ? undefined : refreshMs?.(outcome.value, round.polls)
      if (wait !== undefined) timer = setTimeout(whenSeen, outcome.error ? Math.max(wait, AFTER_ERROR_MS) : wait)
    }
    function whenSeen() {
      if (document.hidden)
        document.addEventListener('visibilitychange', whenSeen, { signal: wanted.signal, once: true })
      else setRound({ polls: round.polls + 1 })
    }
    load(wanted.signal, value).then(
      (value) => settle({ value }),
      (error) => settle({ value, error }),
    )
    return () => {
      wanted.abort()
      clearTimeout(timer)
    }
  }, [key, round])

  return { value, error, reload }
}
