import type { ComponentChildren } from 'preact'
import { useLoaded } from '../data/use-loaded.ts'
import { Ready } from '../ui/states.tsx'

export type Editors = typeof import('./editors.tsx')

/** CodeMirror is most of the page's code, so it is fetched only when a body is shown. */
export function WithEditors({ children }: { children(editors: Editors): ComponentChildren }) {
  const editors = useLoaded(['editors'], () => import('./editors.tsx'), { refresh: 'never', keep: true })
  return <Ready loaded={editors}>{children}</Ready>
}
