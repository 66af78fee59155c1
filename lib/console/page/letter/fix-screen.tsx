import { useMemo, useState } from 'preact/hooks'
import type { Finding, LetterDetail, RehearsalOutcome } from '../../../dead-letters/protocol.ts'
import { type Editors, WithEditors } from '../body/with-editors.tsx'
import { drafts } from '../changes/drafts.ts'
import { useDryRun } from '../changes/dry-run.tsx'
import { explanationOf, OUTCOMES } from '../changes/findings.tsx'
import { ReplayDialog } from '../changes/replay-dialog.tsx'
import { theseLetters } from '../changes/target.ts'
import { useDeployment } from '../data/deployment.ts'
import { go, letterLink, runLink } from '../ui/router.ts'
import { Freshness, Notice, Ready } from '../ui/states.tsx'
import { Switch } from '../ui/switch.tsx'
import { useDebounced } from '../ui/use-debounced.ts'
import { LetterHeading } from './heading.tsx'
import { useLetter } from './use-letter.ts'

export function FixScreen({ id }: { id: string }) {
  const letter = useLetter(id)
  // The editor begins anew from this whenever what it shows is changed from outside.
  const [start, setStart] = useState<Start>(() => ({ body: drafts.get(id)?.(), whole: false, round: 0 }))
  function restart(body: string, whole: boolean) {
    if (body === (letter.value?.editedBody ?? letter.value?.body)) drafts.delete(id)
    else drafts.set(id, () => body)
    setStart({ body: drafts.get(id)?.(), whole, round: start.round + 1 })
  }
  return (
    <Ready loaded={letter}>
      {(letter) => (
        <WithEditors>{(editors) => <Fix key={start.round} {...{ letter, editors, start, restart }} />}</WithEditors>
      )}
    </Ready>
  )
}

interface Start {
  body: string | undefined
  whole: boolean
  round: number
}

interface Props {
  letter: LetterDetail
  editors: Editors
  start: Start
  restart(body: string, whole: boolean): void
}

function Fix({ letter, editors, start, restart }: Props) {
  const { id } = letter
  const { mayChange } = useDeployment()
  const current = letter.editedBody ?? letter.body
  const { original, view, hasPayload } = useMemo(() => editors.sidesOf(letter, start.body ?? current, start.whole), [])
  const [text, setText] = useState(view.text)
  const [confirming, setConfirming] = useState(false)
  const debounced = useDebounced(text)
  const body = useMemo(() => view.restore(debounced), [debounced])
  const typing = debounced !== text
  // A body that is as it was is not sent at all, so the letter is not marked as edited.
  const fix = body === current ? undefined : { body }
  const dryRun = useDryRun({ ids: [id], ...fix })
  const finding = typing ? undefined : dryRun.value?.[0]?.letters[0]
  function edit(text: string) {
    setText(text)
    drafts.set(id, () => view.restore(text))
    if (text === view.text && start.body === undefined) drafts.delete(id)
  }

  return (
    <>
      <LetterHeading letter={letter} verb="Fix">
        <a class="button" href={letterLink(id)}>
          Back to the letter
        </a>
        {mayChange && (
          <button type="button" class="primary" onClick={() => setConfirming(true)}>
            Replay…
          </button>
        )}
      </LetterHeading>
      <section class="card fix" aria-label="Editor">
        <header class="row">
          <h2 class="grows">Original</h2>
          <div class="row grows">
            <h2 class="grows">To send</h2>
            {hasPayload && (
              <Switch
                off="Payload"
                on="With envelope"
                value={start.whole}
                change={(whole) => restart(view.restore(text), whole)}
              />
            )}
            <button
              type="button"
              class="quiet"
              disabled={text === original.text}
              onClick={() => restart(letter.body, start.whole)}
            >
              Reset to the original
            </button>
          </div>
        </header>
        <editors.FixEditor original={original} text={text} issues={finding?.issues} edit={edit} />
      </section>
      {(dryRun.error || dryRun.late) && !typing ? <Freshness loaded={dryRun} /> : <Check finding={finding} />}
      {confirming && (
        <ReplayDialog
          target={theseLetters([id])}
          fix={typing ? 'unfinished' : (fix ?? {})}
          close={() => setConfirming(false)}
          done={(run) => go(run.taken > 0 ? letterLink(id) : runLink(run.runId))}
        />
      )}
    </>
  )
}

function Check({ finding }: { finding: Finding<RehearsalOutcome> | undefined }) {
  if (!finding) return <Notice tone="plain">Checking against the deployed schema…</Notice>
  const { label, tone } = OUTCOMES[finding.outcome]
  return (
    <Notice tone={tone}>
      <strong>Dry run: {label}.</strong>{' '}
      {finding.outcome === 'would-run' ? 'It passes the deployed schema.' : explanationOf(finding)}
    </Notice>
  )
}
