import { useState } from 'preact/hooks'
import type { RehearsalAnswer } from '../../../dead-letters/protocol.ts'
import { isJson } from '../../../message/is-json.ts'
import { WithEditors } from '../body/with-editors.tsx'
import { Card } from '../ui/card.tsx'
import { useDebounced } from '../ui/use-debounced.ts'
import { ReplayDialog } from './replay-dialog.tsx'
import type { ChangeProps } from './target.ts'

/** Lacks its value, so that it cannot be sent unread. `add` also replaces a field that is there. */
export function starterPatch(path = ''): string {
  const steps = path && path !== '(root)' ? path.split('.') : ['field']
  const pointer = steps.map((step) => `/${step.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('')
  // Except in an array, where it would insert.
  const op = /\/\d+$/.test(pointer) ? 'replace' : 'add'
  return `[\n  {\n    "op": "${op}",\n    "path": ${JSON.stringify(pointer)},\n    "value": \n  }\n]`
}

export function PatchDialog({ patch, edit, ...props }: ChangeProps & { patch: string; edit(patch: string): void }) {
  const finished = useDebounced(patch) === patch && isJson(patch)
  return (
    // The patch goes as text: parsing it here would round a 64-bit number.
    <ReplayDialog {...props} fix={finished ? { patch } : 'unfinished'}>
      {(previews) => (
        <div class="patch">
          <Card title="JSON Patch" aside={<span class="muted">Paths start at the payload</span>}>
            <WithEditors>{({ PatchEditor }) => <PatchEditor text={patch} edit={edit} />}</WithEditors>
          </Card>
          <Previews
            previews={previews}
            waiting={isJson(patch) ? 'No preview yet.' : 'Finish the patch to see what it changes.'}
          />
        </div>
      )}
    </ReplayDialog>
  )
}

function Previews({ previews, waiting }: { previews: RehearsalAnswer['previews'] | undefined; waiting: string }) {
  const [turns, setTurns] = useState(0)
  const preview = previews?.[turns % previews.length]
  const another = preview && (
    <>
      <code class="muted">{preview.id.slice(0, 8)}</code>
      <button type="button" class="quiet" disabled={previews.length === 1} onClick={() => setTurns(turns + 1)}>
        Another letter
      </button>
    </>
  )
  return (
    <Card title="Preview" aside={another}>
      {preview ? (
        <WithEditors>{({ Preview }) => <Preview key={preview.id} {...preview} />}</WithEditors>
      ) : (
        <p class="muted padded">{previews ? 'The patch changes none of these letters.' : waiting}</p>
      )}
    </Card>
  )
}
