import { mapValues } from '../../../lib/message/message.ts'
import { type BackEnd, type Deployed, withBackEnd } from '../rig/back-end.ts'
import { succeeding } from '../rig/loads.ts'
import { BESIDE_POWERTOOLS, type Measure } from '../rig/report.ts'
import { deliver, field, interleave, SIDES } from '../rig/turns.ts'

async function startCold(side: Deployed) {
  const invoked = await deliver(side, succeeding(10)())
  await side.stop()
  return invoked
}

function coldStarts({ tls }: { tls: boolean }) {
  async function measure({ deploy }: BackEnd) {
    const sides = mapValues(SIDES, (side) => deploy(side))
    // DynamoDB has no cold start, so the back end is warmed first.
    const warmer = deploy(SIDES.reprieve)
    for (let count = 0; count < 50; count++) await deliver(warmer, succeeding(10)())
    await interleave(sides, 2, startCold)
    return interleave(sides, 21, startCold)
  }
  return withBackEnd(measure, { tls })
}

export const coldStart: Measure = {
  columns: BESIDE_POWERTOOLS,
  async run() {
    const samples = await coldStarts({ tls: false })
    return [
      {
        name: 'coldStart',
        label: 'Cold start: import and first batch of 10, ms',
        samples: field(samples, 'wallMs'),
        target: { ratio: 2.5, toTuned: 2 },
      },
      { name: 'coldStartCpu', label: 'CPU of that cold start, ms', samples: field(samples, 'cpuMs') },
    ]
  },
}

export const coldStartOverTls: Measure = {
  columns: BESIDE_POWERTOOLS,
  async run() {
    const samples = field(await coldStarts({ tls: true }), 'wallMs')
    return [{ name: 'coldStartOverTls', label: 'Cold start over TLS, ms', samples, target: { ratio: 2 } }]
  },
}
