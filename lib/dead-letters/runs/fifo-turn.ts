import { isFifo } from '../../settings.ts'
import { consumerNamed } from '../context.ts'
import { records } from '../records.ts'
import type { Job } from './job.ts'
import { type Staged, storedRuns } from './stored-run.ts'

const turns = records<{ runId: string }>('turn')
const TURN = 'fifo'

/**
 * If two runs each took some letters of one FIFO group, the later ones could be sent first. So runs take turns. A run
 * asks once its staged letters are stored, and the turn is its own for as long as it has any, even across a crash.
 */
export async function hasTurn({ context, runId, order, progress }: Job): Promise<boolean> {
  const toFifo = ({ consumer }: Staged) => isFifo(consumerNamed(context, order.to ?? consumer).queueArn)
  if (order.action !== 'replay' || !progress.staged.some(toFifo)) return true
  const turn = await turns.read(context, TURN)
  if (turn && turn.value.runId !== runId) {
    const holder = (await storedRuns.read(context, turn.value.runId))?.value.progress
    if (holder?.state === 'running' && holder.staged.length > 0) return false
  }
  // Written even if it is ours already: another run may have just seen us with nothing staged.
  return (await turns.replace(context, turn ?? { name: TURN }, { runId })) !== undefined
}
