/** What the replay function does to a letter. */

import type { Aws } from '../../aws/connect.ts'
import { archiveMessage, readIfArchived } from '../archive.ts'
import { isLetter, type LetterRow, mayHaveRun, withEvent, withReplay } from '../letter.ts'
import { groupOf } from '../letter-group.ts'
import { type Letter, type LetterEvent, type MessageRow, newRow, type Redo, type Standing } from '../message-row.ts'
import { changeLetter, changeRow } from '../message-rows.ts'

/** A run's hold on one letter. The run's id goes into the history, by which it knows its own work after a crash. */
export interface Taking {
  signed: Pick<LetterEvent, 'at' | 'by' | 'principal' | 'reason' | 'force'> & { runId: string }
  /** As the run examined it. */
  generation: number
  isWanted(row: LetterRow): boolean
}

export interface Replay extends Pick<LetterEvent, 'fix' | 'force' | 'rewind'>, Pick<Letter, 'undoes' | 'stepsId'> {
  /** It is in the archive already. */
  edit?: { name: string; bytes: number }
  /** The finished steps that are to run again. */
  redo?: Redo
  /** A handler that is not repeatable may start again. */
  mayRestart: boolean
}

export function replayLetter(aws: Aws, seen: LetterRow, taking: Taking, replay: Replay) {
  return take(aws, seen, taking, (row) => replayed(row, taking, replay))
}

export function discardLetter(aws: Aws, seen: LetterRow, taking: Taking) {
  return take(aws, seen, taking, (row) => withEvent(row, { event: 'discarded', ...taking.signed }))
}

export function restoreLetter(aws: Aws, seen: LetterRow, taking: Taking) {
  return take(aws, seen, taking, (row) => withEvent(row, { event: 'restored', ...taking.signed }))
}

/** The first half of a replay to another consumer. It is the same compare-and-set as any replay's, so only one can run. */
export function moveLetterOut(aws: Aws, seen: LetterRow, taking: Taking, to: string) {
  const event = { event: 'discarded', ...taking.signed, reason: `Moved to ${to}` } as const
  return take(aws, seen, taking, (row) => withEvent(row, event, { movedTo: to }))
}

/**
 * The second half. A consumer can read only its own rows and objects, so the letter is copied there, with its id and
 * history. Doing this twice changes nothing.
 */
export async function moveLetterIn(aws: Aws, old: LetterRow, consumer: string, taking: Taking, replay: Replay) {
  const cause = { ...old.cause, consumer }
  const history = old.letter.history.slice(0, -1)
  const letter = { ...old.letter, group: groupOf(consumer, cause), history, movedTo: undefined }
  const copy = replayed({ ...old, consumer, cause, letter }, taking, replay)
  for (const edit of new Set([undefined, copy.letter.edit])) {
    const message = await readIfArchived(aws, old, edit)
    if (message) await archiveMessage(aws, consumer, message, edit)
  }
  // A letter that moves back finds its old row, which the counters know. Steps and events stay with their consumer.
  return changeRow(
    aws,
    newRow(consumer, old.id, old.digest),
    ({ generation, steps, stepsOfKey, unsent, letter: own }) =>
      generation > old.generation
        ? undefined
        : { ...copy, steps, stepsOfKey, unsent, letter: { ...copy.letter, counted: own?.counted } },
  )
}

/** For a replay that has not arrived. Should it arrive after all, it still runs, unless the letter is replayed again first. */
export function reopenLetter(
  aws: Aws,
  seen: MessageRow,
  why: Pick<LetterEvent, 'reason' | 'runId'>,
  isLost: (row: LetterRow) => boolean,
) {
  return changeLetter(aws, seen, (row) =>
    isLost(row) ? withEvent(row, { event: 'reopened', at: aws.host.now(), ...why }) : undefined,
  )
}

export function markCounted(aws: Aws, seen: LetterRow, counted: Standing & { batch: number }) {
  return changeLetter(aws, seen, (row) =>
    (row.letter.counted?.batch ?? 0) < counted.batch ? { ...row, letter: { ...row.letter, counted } } : undefined,
  )
}

export function isTakenBy(row: MessageRow | undefined, runId: string): row is LetterRow {
  return isLetter(row) && row.letter.history.some((event) => event.runId === runId)
}

function take(aws: Aws, seen: LetterRow, taking: Taking, change: (row: LetterRow) => LetterRow) {
  return changeLetter(aws, seen, (row) => {
    const mayTake = row.generation === taking.generation && taking.isWanted(row) && !isTakenBy(row, taking.signed.runId)
    return mayTake ? change(row) : undefined
  })
}

function replayed(
  row: LetterRow,
  { signed }: Taking,
  { edit, undoes, stepsId, redo, mayRestart, ...options }: Replay,
): LetterRow {
  const restart = (mayRestart && mayHaveRun(row)) || undefined
  const bytes = edit?.bytes ?? row.letter.bytes
  const event = { ...signed, ...options, edit: edit?.name, restart, redo: redo?.steps.length }
  // An earlier replay's choice has no effect in this one, but names the steps that are still to run again.
  const chosen = redo ? { generation: row.generation + 1, ...redo } : row.letter.redo
  return withReplay(row, event, { bytes, undoes, stepsId, redo: chosen })
}
