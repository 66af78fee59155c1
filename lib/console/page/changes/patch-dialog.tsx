import { useMemo, useState } from 'preact/hooks'
import { isJson } from '../../../message/json.ts'
import type { DryRunAnswer, LetterSummary } from '../../../operator/protocol.ts'
import { WithEditors } from '../body/with-editors.tsx'
import { operate } from '../data/api.ts'
import { useLoaded } from '../data/use-loaded.ts'
import { Card } from '../ui/card.tsx'
import { type Choices, Select } from '../ui/controls.tsx'
import { useDebounced } from '../ui/hooks.ts'
import { Loading } from '../ui/states.tsx'
import { ReplayDialog } from './replay-dialog.tsx'
import { type MissingField, missingFieldOf, starterPatch } from './starter-patch.ts'
import type { ChangeProps } from './target.ts'

export interface Patching {
  /** One of the letters. The patch starts at its failing field. */
  sample: LetterSummary | undefined
  /** Absent until the operator has changed the suggestion. The list keeps it, so that it outlasts the dialog. */
  patch: string | undefined
  edit(patch: string): void
}

export function PatchDialog({ sample, patch: edited, edit, ...props }: ChangeProps & Patching) {
  const [{ id = '', paths = [] } = {}] = useState(sample)
  const letter = useLoaded(['patch sample', id], (signal) => operate({ action: 'show', id }, signal), {
    refresh: 'never',
    enabled: paths.length > 0,
  })
  const missing = useMemo(() => letter.value && missingFieldOf(letter.value), [letter.value])
  const [chosen, setChosen] = useState<string>()
  const from = (chosen ?? missing?.likeliest) || undefined
  const patch = edited ?? starterPatch(paths[0], from)
  const finished = useDebounced(patch) === patch && isJson(patch)
  // The suggestion is a nicety, so the editor opens without it if the sample cannot be read.
  const suggested = paths.length === 0 || letter.value || letter.error || letter.late
  function chooseFrom(name: string) {
    setChosen(name)
    edit(starterPatch(paths[0], name || undefined))
  }
  return (
    // The patch goes as text: parsing it here would round a 64-bit number.
    <ReplayDialog {...props} fix={finished ? { patch } : 'unfinished'}>
      {(previews) => (
        <>
          {missing && <RenamedTo missing={missing} name={from ?? ''} choose={chooseFrom} />}
          <div class="patch">
            <Card title="JSON Patch" aside={<span class="muted">Paths start at the payload</span>}>
              {suggested ? (
                <WithEditors>{({ PatchEditor }) => <PatchEditor key={chosen} text={patch} edit={edit} />}</WithEditors>
              ) : (
                <Loading />
              )}
            </Card>
            <Previews
              previews={previews}
              waiting={isJson(patch) ? 'No preview yet.' : 'Finish the patch to see what it changes.'}
            />
          </div>
        </>
      )}
    </ReplayDialog>
  )
}

function RenamedTo({ missing, name, choose }: { missing: MissingField; name: string; choose(name: string): void }) {
  const fields: Choices = missing.siblings.map((sibling) => [sibling, `the field ${sibling}`])
  return (
    <label class="row">
      <span>
        <code>{missing.path}</code> is missing. Take its value from
      </span>
      <Select choices={[['', 'the patch'], ...fields]} value={name} choose={choose} />
    </label>
  )
}

function Previews({ previews, waiting }: { previews: DryRunAnswer['previews'] | undefined; waiting: string }) {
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
