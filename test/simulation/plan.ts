import type { Attributes } from '../../lib/message/message.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/settings.ts'
import { FAULTS, OUTAGES } from './world/faults.ts'
import { type Random, seeded } from './world/random.ts'

export type Plan = ReturnType<typeof planOf>

/** How often each kind of event occurs, in the histories that have it at all. */
const BEHAVIOURS = {
  healthy: 8,
  /** Takes an eighth of an invocation. */
  slow: 2,
  /** Fails as often as the policy allows, or less, and then works. So does `locked`. */
  flaky: 3,
  locked: 3,
  /** Fails with "not created yet" until an earlier version of its subject has been handled. */
  dependent: 2,
  /** These eight fail until the team deploys its fix. */
  rejected: 2,
  buggy: 1,
  unreachable: 0.5,
  /** Has its effect, and loses the connection before it hears so. */
  cutOff: 1,
  hangs: 0.6,
  exits: 0.5,
  exitsInSchema: 0.3,
  loops: 0.3,
  /** Has its effect and then throws. Only a handler that is not repeatable gets these. */
  halfway: 1,
  /** These two need an operator to edit them. */
  notJson: 0.6,
  wrongShape: 1.5,
}

export type Behaviour = keyof typeof BEHAVIOURS

/** What sending an event meets, besides the faults of any call. `flaky` passes, and the last three last until the fix. */
const BROKER = { healthy: 8, flaky: 3, rejected: 3, hangs: 0.6, exits: 0.6 }

/** One business event. Each of its `sendTimes` is an SQS message. */
export interface Event {
  name: string
  key: string
  /** Only a consumer with routes looks at it. */
  type: (typeof TYPES)[number]
  subject: string
  version: number
  behaviour: Behaviour
  /** How many runs of a flaky or locked event fail. */
  failures: number
  /** Its handler defers it this often, for this long, before it behaves as above. */
  defers?: { times: number; ms: number }
  /** Its handler takes these steps. If it fails, it does so after half of them. Long ones need several invocations. */
  steps?: { count: number; atOnce: number; isLong: boolean }
  /** Its handler first publishes this many events. The broker treats the one at the place `at` as `broker` says. */
  publishes?: { count: number; at: number; broker: keyof typeof BROKER }
  /** What the fallback does for it, if the consumer has one. */
  fallback: 'finishes' | 'declines' | 'throws'
  /** A field that the schema keeps. Two events with one key differ in it. */
  colour: string
  padding: number
  attributes: Attributes
  groupId?: string
  sendTimes: number[]
}

const TYPES = ['placed', 'placed', 'placed', 'paid', 'paid', 'refunded'] as const

const LEDGERS = ['dynamodb', 'dynamodb', 'dynamoInbox', 'none', 'postgres'] as const

const DEFAULT_ATTEMPTS = { transient: 20, unknown: 3, crashed: 3 }

/** Everything that a seed decides up front. Any ten seeds in a row have each ledger on each kind of queue. */
export function planOf(seed: number) {
  const random = seeded(seed, 'plan')
  const routing = seeded(seed, 'routes')
  const later = seeded(seed, 'later')
  const fifo = seed % 2 === 1
  const ledger = LEDGERS[Math.floor(seed / 2) % LEDGERS.length]
  const repeatable = ledger === 'none' || random.chance(0.7)
  const mayShareCalls = !fifo && repeatable && (ledger === 'dynamodb' || ledger === 'none')
  const handlesBatches = mayShareCalls && seeded(seed, 'batches').chance(0.3)
  const hasDeferrals = later.chance(0.35) && !handlesBatches
  const incident = random.chance(0.35) ? incidentOf(random) : undefined
  const consumer = {
    fifo,
    ledger,
    repeatable,
    incident,
    whenDead: fifo ? random.pick(['block', 'block', 'block', 'skip']) : undefined,
    keyed: random.chance(0.8),
    versioned: ledger !== 'none' && random.chance(0.5),
    concurrency: repeatable ? random.pick([1, 3, 10, 10]) : 1,
    batchSize: random.pick([1, 4, 10, 10]),
    pollers: random.between(1, 4),
    timeoutSeconds: random.pick([15, 30, 30, 120]),
    /** Far below what the construct sets, so that a history can reach it. */
    lowReceiveLimit: random.chance(0.1) ? random.between(4, 8) : undefined,
    discardsRejected: random.chance(0.15),
    hasFallbacks: random.chance(0.3),
    attempts: {
      transient: random.between(2, 4),
      locked: random.between(2, 4),
      unknown: 2,
      crashed: random.between(2, 3),
      // A class with attempts of its own is outside incidents.
      ...(incident && DEFAULT_ATTEMPTS),
    },
    waits: {
      transient: 2 * SECOND,
      locked: random.pick([MINUTE, MINUTE, MINUTE, 3 * SECOND, 901 * SECOND, 13 * HOUR]),
      unknown: random.pick([5 * SECOND, 2 * MINUTE]),
    },
  }
  const stepping = seeded(seed, 'steps')
  const hasSteps = !consumer.versioned && stepping.chance(0.5) && !handlesBatches
  const publishing = seeded(seed, 'outbox')
  const hasOutbox = (ledger === 'postgres' || ledger === 'dynamoInbox') && publishing.chance(0.5)
  const faultPhaseMs = random.pick([20, 40, 150]) * MINUTE
  return {
    seed,
    ...consumer,
    faultPhaseMs,
    events: eventsOf(random, consumer).map((event) => ({
      ...event,
      type: routing.pick(TYPES),
      defers: hasDeferrals && later.chance(0.3) ? defersOf(later) : undefined,
      steps: hasSteps && stepping.chance(0.8) ? stepsOf(stepping, repeatable) : undefined,
      publishes: hasOutbox && publishing.chance(0.8) ? publishesOf(publishing) : undefined,
    })),
    handlesBatches,
    hasDeferrals,
    hasSteps,
    hasOutbox,
    brokerOutage:
      hasOutbox && publishing.chance(0.3)
        ? { from: publishing.between(0, 10 * MINUTE), lasts: publishing.pick([1, 12, 70]) * MINUTE }
        : undefined,
    replayAfterDeploy: later.chance(0.25),
    attached: attachedOf(seeded(seed, 'attached')),
    routes: routing.chance(0.3) && !handlesBatches ? routesOf(routing) : undefined,
    faultRate: random.pick([0.03, 0.06, 0.1, 0.15, 0.22]),
    // A history that lacks some kinds of fault goes deeper into the others.
    faults: FAULTS.filter(() => random.chance(0.75)),
    outages: Array.from({ length: random.between(0, 3) }, () => ({
      of: random.pick(OUTAGES),
      how: random.pick(['throttle', 'hang', 'refusal'] as const),
      from: random.between(0, 10 * MINUTE),
      lasts: random.pick([5 * SECOND, MINUTE, 5 * MINUTE, HOUR]),
    })),
    /** Faults on the team's side, which fail every event alike, or those of some subjects. */
    breakages: Array.from({ length: random.pick(incident ? [1, 1, 2] : [0, 0, 0, 1]) }, () => ({
      behaviour: random.weighted<Behaviour>({ buggy: 3, unreachable: 3, exits: 1 }),
      subjects: random.pick([/./, /./, /[13579]$/]),
      from: random.pick([0, random.between(0, 10 * MINUTE)]),
      lasts: random.pick([3, 12, 12, incident ? 70 : 1]) * MINUTE,
    })),
    indexLagMs: random.pick([0, 0, 300, 3000]),
    operators: random.between(0, 3),
    /** On-call answers the first incident with a pause. */
    pausesInIncident: incident !== undefined && seeded(seed, 'pause').chance(0.15),
    /** The repair begins with a dry run, and with slow replays that are cancelled, and whose letters are discarded on their way. */
    cancelsTrial: random.chance(0.3),
    /** Nobody looks at the letters until the ledger has forgotten its keys. */
    waitsAMonth: random.chance(0.1),
  }
}

/** Most such mappings lack `ReportBatchItemFailures`. A deploy may add it, which the pollers hear of a minute later. */
function attachedOf(random: Random) {
  if (!random.chance(0.15)) return undefined
  const reportBatchItemFailures = random.chance(0.2)
  const getsFlag = !reportBatchItemFailures && random.chance(0.4)
  return { reportBatchItemFailures, getsFlagAt: getsFlag ? random.between(1, 8 * MINUTE) : undefined }
}

export const DROPPED_TYPE = 'paid'

/** `refunded` gets its route only with the fix. With `losesRoute`, that deploy also drops that of `DROPPED_TYPE`. */
function routesOf(random: Random) {
  return {
    otherwise: random.pick(['dead-letter', 'ignore'] as const),
    losesRoute: random.chance(0.5),
    hasOwnKeys: random.chance(0.5),
  }
}

/** A few go on until the repair, and so outlast the 7 days that are allowed. */
function defersOf(random: Random): Event['defers'] {
  if (random.chance(0.04)) return { times: Number.POSITIVE_INFINITY, ms: 4 * DAY }
  return { times: random.between(1, 4), ms: random.pick([SECOND, 20 * SECOND, 20 * SECOND, 90 * SECOND, 2 * HOUR]) }
}

function stepsOf(random: Random, repeatable: boolean): Event['steps'] {
  const isLong = repeatable && random.chance(0.08)
  return { count: isLong ? 14 : random.between(1, 4), atOnce: random.pick([1, 1, 2]), isLong }
}

function publishesOf(random: Random): Event['publishes'] {
  const count = random.between(1, 3)
  return { count, at: random.between(0, count - 1), broker: random.weighted(BROKER) }
}

function incidentOf(random: Random) {
  const time = () => random.pick([8, 20, 100]) * MINUTE
  return { after: random.between(2, 5), giveUpAfterMs: { transient: time(), unknown: time(), crashed: time() } }
}

function eventsOf(random: Random, { fifo, repeatable, ledger, attempts, keyed }): Omit<Event, 'type'>[] {
  const weights = Object.entries(BEHAVIOURS).filter(([behaviour]) => behaviour === 'healthy' || random.chance(0.6))
  const behaviours = { ...Object.fromEntries(weights), ...((repeatable || ledger === 'none') && { halfway: 0 }) }
  const bursts = Array.from({ length: random.between(1, 4) }, () => random.between(0, 10 * MINUTE))
  const subjects = random.between(2, 10)
  const events: Omit<Event, 'type'>[] = []
  for (let number = 100, last = number + random.between(10, 30); number < last; number++) {
    const behaviour = random.weighted<Behaviour>(behaviours)
    const subject = `subject-${random.between(101, 100 + subjects)}`
    const first = random.pick(bursts) + random.between(0, 2 * SECOND)
    const again = () => first + random.pick([0, 30, 3 * SECOND, 2 * MINUTE, 8 * MINUTE])
    const allowed = Math.min(behaviour === 'locked' ? attempts.locked : attempts.transient, 4) - 1
    events.push({
      name: `event-${number}`,
      key: `key-${number}`,
      subject,
      version: random.between(1, 12),
      behaviour,
      failures: random.pick([1, allowed, allowed]),
      fallback: random.pick(['finishes', 'finishes', 'declines', 'throws']),
      colour: 'red',
      // Too big for Scheduler.
      padding: random.chance(0.004) ? 270_000 : 0,
      attributes: attributesOf(random.pick([0, 0, 0, 1, 3, 9, 10, 10])),
      groupId: fifo || random.chance(0.2) ? subject : undefined,
      sendTimes: [first, ...Array.from({ length: random.pick([0, 0, 0, 1, 2]) }, again)],
    })
    // The same key with other content.
    if (keyed && random.chance(0.05)) events.push({ ...events.at(-1), colour: 'blue', sendTimes: [again()] })
  }
  return events
}

function attributesOf(count: number): Attributes {
  const kinds = [
    { DataType: 'String', StringValue: ' é <b> ' },
    { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255, 128, 10) },
    { DataType: 'Number', StringValue: '12345678901234567890' },
    { DataType: 'String.custom', StringValue: '📦' },
  ]
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`a${index}`, kinds[index % kinds.length]]))
}
