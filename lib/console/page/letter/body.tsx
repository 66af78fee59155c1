import { useMemo, useState } from 'preact/hooks'
import type { LetterDetail } from '../../../operator/protocol.ts'
import type { Editors } from '../body/with-editors.tsx'
import { Card } from '../ui/card.tsx'
import { Copy } from '../ui/copy.tsx'
import { size } from '../ui/format.ts'
import { Switch } from '../ui/switch.tsx'

export function Body({ letter, editors }: { letter: LetterDetail; editors: Editors }) {
  const { editedBody, payloadAt, cause, history } = letter
  const [original, setOriginal] = useState(false)
  const [whole, setWhole] = useState(false)
  const body = original ? letter.body : (editedBody ?? letter.body)
  const payload = useMemo(() => editors.payloadView(body, payloadAt), [body])
  const view = useMemo(() => (payload && !whole ? payload : editors.wholeView(body, payloadAt)), [body, whole])
  // The issues are about the body that failed last, which is the edit only if it has been tried since.
  const editFailed = history.every(({ fix, generation }) => !fix || generation <= cause.generation)
  const failed = editedBody === undefined || editFailed !== original

  const aside = (
    <>
      {editedBody !== undefined && <Switch off="Fixed" on="Original" value={original} change={setOriginal} />}
      {payload && <Switch off="Payload" on="With envelope" value={whole} change={setWhole} />}
      <span class="muted">{size(body)}</span>
      <Copy text={body} what="the body" />
    </>
  )
  return (
    <Card title="Body" aside={aside}>
      <editors.BodyViewer view={view} issues={(failed && cause.error.issues) || []} />
    </Card>
  )
}
