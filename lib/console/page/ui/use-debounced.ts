import { useEffect, useState } from 'preact/hooks'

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
