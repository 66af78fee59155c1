import { useMemo } from 'preact/hooks'
import { nounFor, type ReplayRequest, type Run, type Time, type Where } from '../../../operator/protocol.ts'
import { plural } from '../ui/format.ts'

/** The letters that a change is about to be made to. */
export interface Target {
  selection: Pick<ReplayRequest, 'ids' | 'where' | 'asOf' | 'restOf'>
  count: number
  exact: boolean
  /** Of all of them. @default 'open' */
  status?: string
  /** The subject or text that they were found by. An erasure can be widened to all that has it. */
  about?: Pick<Where, 'subject' | 'contains'>
  /** Of a single letter, as it was shown. A replay is refused if someone has replayed it since. */
  replays?: number
}

export interface ChangeProps {
  target: Target
  done(run: Run): void
  close(): void
}

export const theseLetters = (ids: string[], asOf?: Time): Target => ({
  selection: { ids, asOf },
  count: ids.length,
  exact: true,
})

export const thisLetter = (id: string, replays: number): Target => ({ ...theseLetters([id]), replays })

export const amountOf = ({ count, exact, status }: Target) =>
  `${exact ? '' : 'at least '}${plural(count, nounFor(status))}`

/** Gives the run an id, so that a second try after a lost answer continues it. Its own screen then shows progress. */
export function useAsRun<Request>(request: Request) {
  const runId = useMemo(() => crypto.randomUUID(), [JSON.stringify(request)])
  return { ...request, runId, waitSeconds: 1 }
}
