import { useLayoutEffect, useRef } from 'preact/hooks'

/** An effect that leaves out the first render. */
export function useOnChange(value: unknown, effect: () => void): void {
  const last = useRef(value)
  useLayoutEffect(() => {
    if (last.current !== value) effect()
    last.current = value
  }, [value])
}
