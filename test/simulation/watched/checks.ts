import type { LetterDetail } from '../../../lib/operator/api/letters.ts'
import type { Run } from '../../../lib/operator/api/runs.ts'
import type { WatchedSimulation } from './simulation.ts'

type Letter = Pick<LetterDetail, 'id' | 'status' | 'body' | 'history'>

/** Each replay of a letter, with what its history says came of it. */
function replaysIn(letters: Letter[]) {
  return letters.flatMap((letter) =>
    letter.history
      .filter(({ event }) => event === 'replayed')
      .map(({ generation, runId }, index, all) => {
        const find = (name: string) =>
          letter.history.find((each) => each.event === name && each.generation === generation)
        const isLatest = index === all.length - 1
        return { letter, runId, isLatest, send: find('resolved'), death: find('died'), reopened: find('reopened') }
      }),
  )
}

/** Each message that reached the DLQ is one death of one letter. Only a letter's own replay may reopen it. */
export function checkDeaths({ journal }: WatchedSimulation, letters: Letter[]): void {
  const replays = replaysIn(letters)
  for (const { id, body, from, diedAt, recordedAt } of journal.messages.values()) {
    const own = letters.filter((letter) => letter.id === id)
    const reopened = replays.filter(({ death }) => death?.messageId === id)
    const holders = [...own, ...reopened.map(({ letter }) => letter)]
    if (diedAt && holders.length === 0) journal.find('lost', `${id} died, and no letter has it.`)
    if (holders.length > (diedAt ? 1 : 0)) journal.find('wrong_letter', `${id} is in ${holders.length} letters.`)
    if (holders.some((letter) => letter.body !== body)) journal.find('altered', `The letter of ${id} has another body.`)
    for (const { letter } of reopened.filter(({ send }) => from !== 'replay' || send?.messageId !== id)) {
      journal.find('lost', `${id} was merged into the letter ${letter.id}, and is no replay of it.`)
    }
    const wasExpected = recordedAt < diedAt && replays.some(({ send, isLatest }) => isLatest && send?.messageId === id)
    if (wasExpected && own.length > 0) journal.find('wrong_letter', `${id} was a known replay, but is a new letter.`)
  }
}

/** Messages with one body cannot be told apart on the wire, so the sends that no letter names are counted by body. */
export function checkSends({ journal }: WatchedSimulation, letters: Letter[]): void {
  const replays = replaysIn(letters)
  const unnamed = new Set([...journal.messages.values()].filter(({ from }) => from === 'replay'))
  for (const { letter, send } of replays.filter(({ send }) => send)) {
    const message = journal.messages.get(send.messageId)
    if (!unnamed.delete(message) || message.body !== letter.body) {
      journal.find('lost', `${letter.id} is recorded as sent, but ${send.messageId} is no send of its own.`)
    }
  }
  for (const body of new Set([...unnamed].map(({ body }) => body))) {
    const sends = [...unnamed].filter((message) => message.body === body).length
    const inDoubt = replays.filter(({ letter, send }) => letter.body === body && !send).length
    if (sends > inDoubt)
      journal.find('sent_twice', `${body} was sent ${sends - inDoubt} more times than it was replayed.`)
  }
  for (const { id, status, history } of letters) {
    const runs = history.filter(({ event }) => event === 'replayed').map(({ runId }) => runId)
    if (new Set(runs).size < runs.length) journal.find('sent_twice', `One run replayed ${id} twice.`)
    if (status === 'replaying') journal.find('stuck', `${id} is still replaying.`)
  }
}

export function checkCounts({ journal }: WatchedSimulation, letters: Letter[], status): void {
  for (const name of ['open', 'sent', 'discarded']) {
    const [said, listed] = [status.consumers[0].letters[name], letters.filter((each) => each.status === name).length]
    if (said !== listed) journal.find('misreported', `status says ${said} are ${name}, and ${listed} are.`)
  }
  if (status.allClear && letters.some((letter) => letter.status === 'open')) {
    journal.find('misreported', 'status says all clear, with open letters.')
  }
}

/** `counted` is what `count` says of the run's letters that are dead again. */
export function checkReceipt({ journal }: WatchedSimulation, letters: Letter[], run: Run, counted: number): void {
  const taken = replaysIn(letters).filter(({ runId, reopened }) => runId === run.runId && !reopened)
  const deadAgain = taken.filter(({ send, death }) => death || send?.lookalike).length
  const sent = taken.filter(({ send }) => send).length - deadAgain
  const { receipt } = run
  const said = [run.taken, receipt.sent ?? 0, receipt.deadAgain, counted, receipt.waiting].join()
  const truth = [taken.length, sent, deadAgain, deadAgain, 0].join()
  if (said !== truth) {
    journal.find('misreported', `${run.runId}: taken, sent, dead again, counted and waiting are ${truth}, not ${said}.`)
  }
}

/** Once every letter has been replayed to a consumer that works. */
export function checkHandled({ journal }: WatchedSimulation): void {
  const messages = [...journal.messages.values()]
  for (const body of new Set(messages.map(({ body }) => body))) {
    const alike = messages.filter((message) => message.body === body)
    const missing =
      alike.filter(({ from }) => from === 'producer').length - alike.filter(({ handled }) => handled).length
    if (missing > 0) journal.find('lost', `${missing} of the messages ${body} were never handled.`)
  }
}
