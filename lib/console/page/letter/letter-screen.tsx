import type { LetterDetail, Run } from '../../../dead-letters/protocol.ts'
import { WithEditors } from '../body/with-editors.tsx'
import { ChangeButtons } from '../changes/change-buttons.tsx'
import { theseLetters } from '../changes/target.ts'
import { operate } from '../data/api.ts'
import { useDeployment } from '../data/deployment.ts'
import { backoff, useLoaded } from '../data/use-loaded.ts'
import { Card } from '../ui/card.tsx'
import { Copy } from '../ui/copy.tsx'
import { plural } from '../ui/format.ts'
import { go, letterLink, runLink } from '../ui/router.ts'
import { Notice, Ready } from '../ui/states.tsx'
import { Body } from './body.tsx'
import { Cause } from './cause.tsx'
import { Attributes, Details } from './details.tsx'
import { LetterHeading } from './heading.tsx'
import { Attempts, History } from './timelines.tsx'

export function LetterScreen({ id }: { id: string }) {
  const letter = useLoaded(
    id,
    () => operate({ action: 'show', id }),
    ({ status }, polls) => (status === 'replaying' ? backoff(polls) : undefined),
  )
  // If the letter was not taken, its run says why.
  const done = (run: Run) => (run.taken > 0 ? letter.reload() : go(runLink(run.runId)))
  return <Ready loaded={letter}>{(letter) => <Letter letter={letter} done={done} />}</Ready>
}

function Letter({ letter, done }: { letter: LetterDetail; done(run: Run): void }) {
  const { id, status, cause } = letter
  const changeable = !useDeployment().readOnly && (status === 'open' || status === 'discarded')
  return (
    <>
      <LetterHeading letter={letter}>
        {status === 'open' && (
          <a class="button" href={`${letterLink(id)}/fix`}>
            {changeable ? 'Fix' : 'Try a fix'}
          </a>
        )}
        {changeable && <ChangeButtons target={theseLetters([id])} discarded={status === 'discarded'} done={done} />}
      </LetterHeading>
      <StatusNotice letter={letter} />
      <div class="columns">
        <div class="stack">
          <Cause letter={letter} />
          <WithEditors>{(editors) => <Body letter={letter} editors={editors} />}</WithEditors>
          <Stack title="Stack" stack={cause.error.stack} />
          <Stack title="The fallback’s stack" stack={cause.fallbackError?.stack} />
          <Attributes attributes={letter.attributes} />
        </div>
        <div class="stack">
          <Details letter={letter} />
          <History history={letter.history} />
          <Attempts attempts={letter.attempts} />
        </div>
      </div>
    </>
  )
}

/** The cause below is the last failure, which may be over. */
function StatusNotice({ letter: { status, replays } }: { letter: LetterDetail }) {
  if (status === 'resolved') return <Notice tone="good">This letter is resolved. Below is why it had died.</Notice>
  if (status === 'replaying') return <Notice tone="busy">Sent to its queue. Its outcome will appear here.</Notice>
  if (status === 'open' && replays > 0)
    return <Notice tone="warn">Still open after {plural(replays, 'replay')}.</Notice>
  return null
}

function Stack({ title, stack }: { title: string; stack: string | undefined }) {
  if (!stack) return null
  return (
    <Card title={title} aside={<Copy text={stack} what="the stack" />}>
      <pre class="padded">{stack}</pre>
    </Card>
  )
}
