import assert from 'node:assert/strict'
import { mapValues } from '../../../lib/message/message.ts'
import { type Deployed, type Side, withBackEnd } from './back-end.ts'
import type { Batch, Load } from './loads.ts'
import type { Invoked } from './sandbox.ts'

export const REPRIEVE = { code: 'reprieve' }
export const SIDES = {
  reprieve: REPRIEVE,
  peer: { code: 'powertools' },
  tuned: { code: 'powertools-tuned' },
  bare: { code: 'bare' },
}
export const ROUTING_SIDES = { reprieve: REPRIEVE, peer: { code: 'powertools-routed' }, tuned: SIDES.tuned }

/** Delivers one batch, and throws unless the function did with it what every side must. */
export async function deliver(side: Deployed, { bodies, expected, groups }: Batch): Promise<Invoked> {
  const invocations: Invoked[] = []
  side.send(bodies, groups)
  // Lambda's limit on a payload cuts a large batch into several invocations.
  while (side.queue.depth().visible > 0 && side.queue.depth().inFlight === 0) {
    const polled = await side.poll(bodies.length, async (event) => {
      invocations.push(await side.invoke(event))
      return invocations.at(-1).response
    })
    for (const { error } of polled) assert.ifError(error)
  }
  const sum = (field: string) => invocations.reduce((total, each) => total + each[field], 0)
  const left = side.queue.messages()
  const found = { handled: sum('handled'), dead: side.deadLetterQueue.size(), held: left.length }
  assert.deepEqual(found, expected, `${side.code} did not do the job: ${JSON.stringify({ found, expected })}`)
  assert.ok(
    left.every(({ held }) => held),
    `${side.code} left a message on the queue without a wait`,
  )
  side.queue.purge()
  side.deadLetterQueue.purge()
  return { ...invocations.at(-1), wallMs: sum('wallMs'), cpuMs: sum('cpuMs') }
}

/** Gives each side a turn in every round, starting with another each time, so that all meet the same noise. */
export async function interleave<Each, Sample>(
  sides: Record<string, Each>,
  rounds: number,
  turn: (side: Each) => Promise<Sample>,
): Promise<Record<string, Sample[]>> {
  const samples = mapValues(sides, () => [])
  const names = Object.keys(sides)
  for (let round = 0; round < rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(round + index) % names.length]
      samples[name].push(await turn(sides[name]))
    }
  }
  return samples
}

export interface Plan {
  load: Load
  /** In each turn. */
  batches: number
  /** Turns that are not measured, and then turns that are. */
  turns?: [number, number]
  fifo?: boolean
  tls?: boolean
}

/** Runs a load on one warm process for each side. A sample is the mean of one turn. */
export function underLoad(sides: Record<string, Side>, { load, batches, turns = [8, 9], fifo, tls }: Plan) {
  const previous = new Map<Deployed, Batch>()

  async function turn(side: Deployed) {
    const total = { cpuMs: 0, wallMs: 0, messages: 0, peakMb: 0 }
    for (let count = 0; count < batches; count++) {
      const batch = load(previous.get(side))
      previous.set(side, batch)
      const { cpuMs, wallMs, peakMb } = await deliver(side, batch)
      total.cpuMs += cpuMs
      total.wallMs += wallMs
      total.messages += batch.bodies.length
      total.peakMb = peakMb
    }
    return { cpuUs: (total.cpuMs * 1000) / total.messages, wallMs: total.wallMs / batches, peakMb: total.peakMb }
  }

  return withBackEnd(
    async ({ deploy }) => {
      const deployed = mapValues(sides, (side) => deploy(side, { fifo, timeoutSeconds: 300 }))
      await interleave(deployed, turns[0], turn)
      return interleave(deployed, turns[1], turn)
    },
    { tls },
  )
}

/** One field of each side's samples. */
export function field<Sample>(samples: Record<string, Sample[]>, name: keyof Sample) {
  return mapValues(samples, (each) => each.map((sample) => Number(sample[name])))
}
