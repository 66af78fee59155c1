import assert from 'node:assert/strict'
import { deployWatched } from '../../../lib/local/deployment.ts'
import { withBackEnd } from '../rig/back-end.ts'
import { collect, operate } from '../rig/dead-letters.ts'
import { order, times } from '../rig/loads.ts'
import { AT_TWO_SIZES, type Measure, rowsAtTwoSizes } from '../rig/report.ts'

/** With a tolerance of 1 the replay does not wait for letters to come back, which would only time the queue's settings. */
function timingsAt(count: number) {
  return withBackEnd(async (backEnd) => {
    const { settings } = deployWatched(backEnd.world, 'billing', { subject: '/orderId' })
    const deadLetters = backEnd.world.sqs.queue(settings.deadLetterQueueUrl)
    for (const body of times(count, order)) deadLetters.send({ body, attributes: {} })
    const replayFunction = backEnd.replayFunction()

    const collecting = await collect(replayFunction)
    const collectRequests = replayFunction.requests().length
    const goOn = ({ state, runId }) => state === 'running' && { action: 'resume', runId }
    const replaying = await operate(replayFunction, { action: 'replay', all: true, tolerance: 1 }, goOn)
    assert.equal(backEnd.world.sqs.queue(settings.queueUrl).size(), count)
    return {
      watchedCollect: [collecting.wallMs],
      watchedCollectCpu: [collecting.cpuMs],
      watchedCollectRequests: [collectRequests],
      watchedReplay: [replaying.wallMs],
      watchedReplayCpu: [replaying.cpuMs],
      watchedReplayRequests: [replayFunction.requests().length - collectRequests],
    }
  })
}

export const watched: Measure = {
  columns: AT_TWO_SIZES,
  run: async () =>
    rowsAtTwoSizes(await timingsAt(1000), await timingsAt(10_000), {
      watchedCollect: 'Collecting 1,000 and 10,000 letters of a watched queue, ms',
      watchedCollectCpu: 'CPU of the function meanwhile, ms',
      watchedCollectRequests: 'AWS requests meanwhile',
      watchedReplay: 'Replaying them, without the waits, ms',
      watchedReplayCpu: 'CPU of the function meanwhile, ms',
      watchedReplayRequests: 'AWS requests meanwhile',
    }),
}
