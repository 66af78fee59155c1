import { useState } from 'preact/hooks'
import type { EraseAnswer, EraseRequest } from '../../../operator/protocol.ts'
import { operate } from '../data/api.ts'
import { usePages } from '../data/use-loaded.ts'
import { Checkbox, Reason } from '../ui/controls.tsx'
import { Confirmation } from '../ui/dialog.tsx'
import { count, plural, sum } from '../ui/format.ts'
import { StatusBadge } from '../ui/labels.tsx'
import { IntakeNotice } from '../ui/notices.tsx'
import { Loading, Notice, Ready } from '../ui/states.tsx'
import { drafts } from './drafts.ts'
import type { ChangeProps } from './target.ts'

const MAX_EXAMPLES = 5

const countOf = (pages: EraseAnswer[]) => sum(pages.map((page) => page.count))

interface Props extends Omit<ChangeProps, 'done'> {
  /** Gets every page of the answer. */
  done(erased: EraseAnswer[]): void
}

/** Erasing cannot be undone, so the whole dry run is shown first, and nothing that died after it is erased. */
export function EraseDialog({ target: { selection, about }, done, close }: Props) {
  const [reason, setReason] = useState<string>()
  const [everything, setEverything] = useState(false)
  const [erased, setErased] = useState<number>()
  const request: EraseRequest = everything ? { where: about } : selection
  const dryRun = usePages(
    ['erase', request],
    (next, signal) => operate({ action: 'erase', ...request, dryRun: true, next }, signal),
    { refresh: 'never', wantsMore: () => true },
  )
  const pages = (!dryRun.loadingMore && dryRun.value) || []

  async function erase() {
    const answers: EraseAnswer[] = []
    do {
      const next = answers.at(-1)?.next
      const answer = await operate({ action: 'erase', ...request, asOf: pages[0]?.asOf, reason, next })
      for (const { id } of answer.letters) drafts.delete(id)
      answers.push(answer)
      setErased(countOf(answers))
    } while (answers.at(-1)?.next)
    done(answers)
  }
  /** The erasure may have been refused because more messages match now. */
  function lookAgain(error: unknown): never {
    dryRun.reload()
    throw error
  }
  return (
    <Confirmation
      title={pages.length > 0 ? `Erase ${plural(countOf(pages), 'message')} for good?` : 'Erase for good?'}
      verb="Erase"
      danger
      disabled={!reason || (countOf(pages) === 0 && !pages[0]?.mentions)}
      note={erased === undefined ? 'This cannot be undone.' : `${count(erased)} erased so far. Keep this page open.`}
      confirm={() => erase().catch(lookAgain)}
      close={close}
    >
      <p class="muted">
        Bodies, fixes, attributes, error texts and subjects are removed. What has not been handled never will be. The
        history keeps when, by whom and why, so leave the person out of the reason.
      </p>
      {about && (
        <Checkbox checked={everything} toggle={() => setEverything(!everything)}>
          Every message of any status that {about.subject ? 'has the subject' : 'contains'}{' '}
          <code>{about.subject ?? about.contains}</code>
        </Checkbox>
      )}
      <Ready loaded={dryRun} what="Finding what would be erased…">
        {(found) =>
          dryRun.loadingMore ? <Loading what={`Found ${count(countOf(found))} so far…`} /> : <Found pages={found} />
        }
      </Ready>
      <Reason required change={setReason} />
    </Confirmation>
  )
}

function Found({ pages }: { pages: EraseAnswer[] }) {
  const letters = pages.flatMap((page) => page.letters)
  const last = pages.at(-1)
  const mentions = pages[0]?.mentions ?? 0
  const unread = sum(pages.map(({ unread = 0 }) => unread))
  return (
    <>
      {last && <IntakeNotice intake={last.intake} />}
      {unread > 0 && (
        <Notice tone="warn">
          {plural(unread, 'message')} could not be read, and will not be erased: held, compressed or expired.
        </Notice>
      )}
      {mentions > 0 && <p>The text of each run or pause that names them will be removed: {count(mentions)} in all.</p>}
      <ul class="findings">
        {letters.slice(0, MAX_EXAMPLES).map(({ id, consumer, status, subject }) => (
          <li key={id}>
            <code>{id.slice(0, 8)}</code>
            <StatusBadge status={status} />
            <span>
              {subject} in {consumer}
            </span>
          </li>
        ))}
      </ul>
      {letters.length > MAX_EXAMPLES && <p class="muted">And {count(letters.length - MAX_EXAMPLES)} more.</p>}
    </>
  )
}

export function ErasedDialog({ pages, close }: { pages: EraseAnswer[]; close(): void }) {
  const pending = sum(pages.map((page) => page.pending))
  const newer = sum(pages.map((page) => page.newer ?? 0))
  return (
    <Confirmation title={`Erased ${plural(countOf(pages), 'message')}`} close={close}>
      {newer > 0 && (
        <Notice tone="warn">
          {count(newer)} more came after the list was made. Erase again for what was left out.
        </Notice>
      )}
      {pending > 0 && (
        <Notice tone="warn">
          A run or a consumer may still be working on {count(pending)} of them. The hourly sweep removes whatever that
          leaves.
        </Notice>
      )}
      <p>Erasing does not reach these:</p>
      <ul class="bullets muted">
        {pages.at(-1)?.remains.map((place) => (
          <li key={place}>{place}</li>
        ))}
      </ul>
    </Confirmation>
  )
}
