import type { ComponentChildren } from 'preact'
import type { Loaded } from '../data/use-loaded.ts'

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'busy'

export function Notice({
  tone,
  children,
  action,
}: {
  tone: Tone
  children: ComponentChildren
  action?: ComponentChildren
}) {
  return (
    <div class="notice row" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      <div>{children}</div>
      {action}
    </div>
  )
}

export function Problem({ error, retry }: { error: Error | undefined; retry?: () => void }) {
  if (!error) return null
  const again = retry && (
    <button type="button" onClick={retry}>
      Try again
    </button>
  )
  return (
    <Notice tone="bad" action={again}>
      {error.message}
    </Notice>
  )
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p class="muted">{children}</p>
    </div>
  )
}

export function Loading({ what = 'Loading…' }: { what?: string }) {
  return (
    <div class="loading" role="status">
      <span class="muted">{what}</span>
      <i />
      <i />
      <i />
    </div>
  )
}

interface ReadyProps<Value> {
  loaded: Loaded<Value>
  what?: string
  children(value: Value): ComponentChildren
}

/** A refresh that fails leaves the last answer on the screen, under its error. */
export function Ready<Value>({ loaded: { value, error, reload }, what, children }: ReadyProps<Value>) {
  return (
    <>
      <Problem error={error} retry={reload} />
      {value === undefined ? !error && <Loading what={what} /> : children(value)}
    </>
  )
}
