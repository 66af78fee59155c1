import { useRef, useState } from 'preact/hooks'
import { reloadAll } from './use-loaded.ts'

/** Something that the operator sets off. A second click while it is under way does nothing. */
export function useAction(act: () => Promise<unknown>) {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({})
  const underWay = useRef(false)
  async function run(): Promise<void> {
    if (underWay.current) return
    underWay.current = true
    setState({ busy: true })
    setState(
      await act().then(
        () => ({}),
        (error: Error) => ({ error }),
      ),
    )
    underWay.current = false
    // Also after an error, since a change whose answer was lost may have been made.
    reloadAll()
  }
  return { ...state, run }
}
