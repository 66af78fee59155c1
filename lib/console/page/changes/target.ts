import { useMemo } from 'preact/hooks'
import type { ChangeRequest, Run } from '../../../dead-letters/protocol.ts'
import { plural } from '../ui/format.ts'

/** The letters that a change is about to be made to. */
export interface Target {
  selection: Pick<ChangeRequest, 'ids' | 'where' | 'asOf'>
  count: number
  exact: boolean
}

export interface ChangeProps {
  target: Target
  done(run: Run): void
  close(): void
}

export const theseLetters = (ids: string[]): Target => ({ selection: { ids }, count: ids.length, exact: true })

export const amountOf = ({ count, exact }: Target) => `${exact ? '' : 'at least '}${plural(count, 'letter')}`

/** Gives the run an id, so that a second try after a lost answer continues it. Its own screen then shows progress. */
export function useAsRun<Request>(request: Request) {
  const runId = useMemo(() => crypto.randomUUID(), [JSON.stringify(request)])
  return { ...request, runId, waitSeconds: 1 }
}
