import type { ComponentChildren } from 'preact'
import { useId, useLayoutEffect, useRef } from 'preact/hooks'
import { useAction } from '../data/use-loaded.ts'
import { Problem } from './states.tsx'

interface Props {
  title: string
  /** The words on the button that goes ahead. Without them, the dialog only shows something. */
  verb?: string
  /** Beside the buttons. */
  note?: ComponentChildren
  danger?: boolean
  disabled?: boolean
  confirm?(): Promise<unknown>
  close(): void
  children: ComponentChildren
}

/** Asks before a change. If the change fails, it stays open and says why. */
export function Confirmation({ title, verb, note, danger, disabled, confirm, close, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  const action = useAction(async () => {
    await confirm?.()
    dialog.current?.close()
  })
  useLayoutEffect(() => dialog.current?.showModal(), [])
  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={close}
      onCancel={(event) => action.busy && event.preventDefault()}
    >
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault()
          if (verb && !disabled) action.run()
        }}
      >
        <h2 id={titleId}>{title}</h2>
        {children}
        <Problem error={action.error} />
        <footer class="row">
          <p class="muted grows">{note}</p>
          <button type="button" disabled={action.busy} onClick={() => dialog.current?.close()}>
            {verb ? 'Cancel' : 'Close'}
          </button>
          {verb && (
            <button type="submit" class={danger ? 'danger' : 'primary'} disabled={disabled || action.busy}>
              {action.busy ? 'Working…' : verb}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  )
}
