import { fileURLToPath } from 'node:url'
import { consumer, RejectedError } from 'sqs-reprieve'
import { expect, onTestFinished, test } from 'vitest'
import { HOST } from '../../lib/aws/host.ts'
import { createWorld } from '../../lib/local/aws/world.ts'
import { bundled } from '../../lib/local/child/runtime.ts'
import { deployConsumer, deployShared } from '../../lib/local/deployment.ts'
import { localFunction } from '../../lib/local/function.ts'
import { startServer } from '../../lib/local/http/server.ts'
import { poll } from '../../lib/local/poller.ts'
import { schema } from './shop.ts'

const ENTRY = fileURLToPath(new URL('../../functions/replay/index.ts', import.meta.url))

/** Of the whole process, which is killed if it takes more. The construct gives it four times as much. */
const MEMORY_MB = 256

/** Dead letters, and the replay function's real bundle in a process of its own. The consumer runs while that sleeps. */
async function deploymentWith(letters) {
  let now = Date.UTC(2027, 0, 4)
  const world = createWorld({ now: () => now, origin: () => server.endpoint })
  const server = await startServer(world.send)
  const replay = deployShared(world)
  const { env, settings } = deployConsumer(world, 'orders')
  const state = { broken: true, calls: 0, largestAnswer: 0 }
  const handler = consumer({
    schema,
    ledger: 'none',
    handle({ id }) {
      state.calls++
      if (state.broken) throw new RejectedError(id === 'o-7' ? 'A rare fault' : `No such product ${id}`)
    },
  })
  const host = { env, now: world.now, send: world.send, write: () => {} }
  const invoke = (event) => handler(event, { getRemainingTimeInMillis: () => 30_000, [HOST]: host })
  async function deliver() {
    while ((await poll({ ...settings, send: world.send, batchSize: 10, invoke })).length > 0) now++
  }
  for (let index = 0; index < letters; index++) {
    world.sqs.operations.SendMessage({ QueueUrl: settings.queueUrl, MessageBody: `{"id":"o-${index}"}` })
  }
  await deliver()
  state.calls = 0

  const code = bundled(ENTRY, { memoryMb: MEMORY_MB })
  const deployed = localFunction({ ...replay, env: { ...replay.env, ...server.env }, ...code, now: world.now })
  onTestFinished(() => Promise.all([deployed.stop(), server.close(), code.remove()]))
  async function operate(request) {
    const sleep = async (milliseconds) => {
      await deliver()
      now += milliseconds
    }
    const answer = await deployed.invoke(request, { sleep })
    state.largestAnswer = Math.max(state.largestAnswer, JSON.stringify(answer).length)
    return answer
  }
  async function requestsFor(work) {
    const before = server.requests().length
    await work()
    return server.requests().length - before
  }
  return { state, operate, deliver, requestsFor }
}

async function costsWith(letters) {
  const { state, operate, deliver, requestsFor } = await deploymentWith(letters)
  async function settledStatus() {
    const status = await operate({})
    return status.intake.left > 0 || status.countsBehind ? settledStatus() : status
  }
  const collecting = await requestsFor(settledStatus)
  const { groups } = await operate({})
  expect(groups.map(({ count }) => count).sort()).toEqual([1, letters - 1])
  const rare = groups.find(({ count }) => count === 1).id
  const ids = (await operate({ action: 'list', limit: 5 })).letters.map(({ id }) => id)

  state.broken = false
  const fixed = {
    status: await requestsFor(() => operate({})),
    groups: await requestsFor(() => operate({ action: 'groups' })),
    firstPage: await requestsFor(() => operate({ action: 'list' })),
    rareGroup: await requestsFor(() => operate({ action: 'list', where: { group: rare } })),
    fiveIds: await requestsFor(() => operate({ action: 'replay', ids })),
  }
  const replaying = await requestsFor(async () => {
    let run = await operate({ action: 'replay', all: true })
    while (run.state === 'running') run = await operate({ action: 'resume', runId: run.runId, unattended: true })
    await deliver()
    expect((await operate({ action: 'progress', runId: run.runId })).receipt.resolved).toBe(letters - 5)
  })
  await operate({ action: 'export', where: { status: 'any' }, limit: 1000 })
  expect(await operate({ action: 'count' })).toMatchObject({ count: 0, exact: true })
  expect(state.calls).toBe(letters)
  expect(state.largestAnswer).toBeLessThan(6_000_000)
  return { fixed, perLetter: { collecting: collecting / letters, replaying: replaying / letters } }
}

test('with ten times the letters, looking costs the same, and so does each letter collected or replayed', async () => {
  const few = await costsWith(5000)
  const many = await costsWith(50_000)
  console.table({ 5000: { ...few.fixed, ...few.perLetter }, 50000: { ...many.fixed, ...many.perLetter } })
  for (const [name, requests] of Object.entries(few.fixed))
    expect(many.fixed[name], name).toBeLessThanOrEqual(requests + 2)
  for (const [name, each] of Object.entries(few.perLetter)) expect(many.perLetter[name], name).toBeLessThan(each * 1.1)
}, 1_800_000)

test('of 1,000 letters replayed into a consumer that is still broken, at most 20 are sent', async () => {
  const { state, operate, deliver } = await deploymentWith(1000)
  let run = await operate({ action: 'replay', all: true })
  while (run.state === 'running') run = await operate({ action: 'resume', runId: run.runId })
  await deliver()
  expect(run).toMatchObject({
    state: 'stopped',
    total: 1000,
    stoppedBecause: expect.stringMatching(/RejectedError: (No such product|A rare fault)/),
  })
  expect(state.calls).toBeLessThanOrEqual(20)
})

async function searchAndEraseWith(letters) {
  const { operate, requestsFor } = await deploymentWith(letters)
  while ((await operate({ action: 'sweep' })).countsBehind);
  async function everyPage(request, each) {
    const began = performance.now()
    const requests = await requestsFor(async () => {
      let page = { next: undefined }
      do {
        page = await operate({ ...request, next: page.next })
        each(page)
      } while (page.next)
    })
    return { requestsPerLetter: requests / letters, msPerLetter: (performance.now() - began) / letters }
  }
  const seen = { found: 0, erased: 0 }
  const contains = await everyPage({ action: 'list', where: { contains: '"o-7"' } }, (page) => {
    seen.found += page.letters.length
  })
  const erase = await everyPage({ action: 'erase', where: { consumer: 'orders' }, reason: 'test data' }, (page) => {
    seen.erased += page.count
  })
  expect(seen).toEqual({ found: 1, erased: letters })
  expect((await operate({})).consumers[0].letters).toMatchObject({ open: 0, discarded: letters })
  return { contains, erase }
}

test('with ten times the letters, searching the body of each costs the same, and so does erasing it', async () => {
  const few = await searchAndEraseWith(1000)
  const many = await searchAndEraseWith(10_000)
  for (const name of ['contains', 'erase']) {
    console.table({ [`${name}, 1000`]: few[name], [`${name}, 10000`]: many[name] })
    expect(many[name].requestsPerLetter, name).toBeLessThan(few[name].requestsPerLetter * 1.1)
  }
}, 1_800_000)
