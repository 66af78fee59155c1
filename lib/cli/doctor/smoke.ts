import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { formatDuration } from '../../duration.ts'
import { PROBE_RETURNS, probeBody } from '../../message/probe.ts'
import type { LetterDetail } from '../../operator/protocol.ts'
import { isFifo, type Registration, SECOND } from '../../settings.ts'
import type { Inspector } from '../aws/inspect.ts'
import { signatureOf } from '../selection.ts'
import type { Target } from '../target.ts'
import { type CheckResult, checker } from './run-checks.ts'

/** Sends a probe through one consumer's delayed retry, its DLQ and a replay. The team's handler never sees it. */
export async function smoke(
  { operate, command }: Target,
  inspector: Inspector,
  { name: consumer, queueUrl, functionArn }: Registration,
  timeoutMs: number,
): Promise<CheckResult[]> {
  const probe = `probe-${randomUUID()}`
  const fifo = isFifo(queueUrl)
  // On a FIFO queue it has a group of its own, so that its wait delays nothing else.
  const id = await inspector.send(queueUrl, probeBody(probe), fifo ? probe : undefined)
  const readLog = `Search the log of ${functionArn} for ${id}.`
  const within = `within ${formatDuration(timeoutMs)}`
  const checked = checker(consumer)

  async function letterOnce(isReady: (letter: LetterDetail) => boolean): Promise<LetterDetail | undefined> {
    const giveUpAt = Date.now() + timeoutMs
    for (let pause = 200; ; pause = Math.min(2 * pause, 5 * SECOND)) {
      const letter = await operate({ action: 'show', id }).catch((error) => {
        if (error.name !== 'NoSuchLetter') throw error
      })
      if (letter && isReady(letter)) return letter
      if (Date.now() >= giveUpAt) return undefined
      await sleep(Math.min(pause, giveUpAt - Date.now()))
    }
  }

  const dead = await letterOnce(({ status }) => status === 'open')
  if (!dead) {
    const fix = `${readLog} If it arrives later, finish it with: ${command('replay', id)}`
    return [checked('probe dead-lettered', `The probe did not reach the DLQ ${within}.`, fix)]
  }
  const { message } = dead.cause.error
  const wayBack = fifo ? PROBE_RETURNS.held : PROBE_RETURNS.scheduled

  const signature = signatureOf({ reason: 'The probe of "reprieve doctor --smoke"' })
  const run = await operate({ action: 'replay', ids: [id], ...signature })
  const hasEnded = ({ status, replays }: LetterDetail) => replays > 0 && status !== 'replaying'
  const replayed = run.left > 0 ? undefined : await letterOnce(hasEnded)
  return [
    checked(
      fifo ? 'probe held' : 'probe scheduled',
      message !== wayBack &&
        `The probe did not wait ${fifo ? 'on the queue' : 'in Scheduler'}. Its cause is: ${message}`,
      `${readLog} A refused schedule is logged there with AWS's reason.`,
    ),
    checked('probe dead-lettered', false, readLog),
    checked(
      'probe replayed',
      replayed?.status !== 'resolved' && `The probe was not resolved ${within}. ${run.summary}`,
      `${readLog} Then see: ${command('show', id)}`,
    ),
  ]
}
