import type { ComponentChildren } from 'preact'
import { isRefusal } from '../../../operator/protocol.ts'
import { SECOND } from '../../../settings.ts'
import { LATE_MS, type Loaded } from '../data/use-loaded.ts'
import { instant, reworded } from './format.ts'

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'busy'

interface NoticeProps {
  tone: Tone
  children: ComponentChildren
  action?: ComponentChildren
}

export function Notice({ tone, children, action }: NoticeProps) {
  return (
    <div class="notice row" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      <div>{children}</div>
      {action}
    </div>
  )
}

export function Problem({ error }: { error: Error | undefined }) {
  return error ? <Notice tone="bad">{reworded(error.message)}</Notice> : null
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p class="muted stack tight">{children}</p>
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

/** Shows an answer. One that is not current stays on the screen, in grey and with its time. */
export function Ready<Value>({ loaded, what, children }: ReadyProps<Value>) {
  const { value, error, current } = loaded
  return (
    <>
      <Freshness loaded={loaded} />
      {value === undefined ? (
        !error && <Loading what={what} />
      ) : (
        <div class="answer" data-stale={current ? undefined : ''}>
          {children(value)}
        </div>
      )}
    </>
  )
}

/** Says why an answer is missing or not current. */
export function Freshness({ loaded }: { loaded: Loaded<unknown> }) {
  const { value, answeredAt, error, late, current, reload } = loaded
  const age = value === undefined ? '' : ` What you see is from ${instant(new Date(answeredAt).toISOString())}.`
  if (error && isRefusal(error)) return <Problem error={error} />
  const again = (
    <button type="button" onClick={reload}>
      Try now
    </button>
  )
  if (error) {
    return (
      <Notice tone="bad" action={again}>
        {reworded(error.message)}
        {`\nThe page keeps trying.${age}`}
      </Notice>
    )
  }
  if (late) {
    return (
      <Notice tone="warn" action={again}>
        <strong>The answer is late.</strong> The page has waited over {LATE_MS / SECOND} seconds.{age}
      </Notice>
    )
  }
  if (value === undefined || current) return null
  return (
    <p class="updating" role="status">
      Updating.{age}
    </p>
  )
}
