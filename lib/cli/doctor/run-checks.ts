import pMap from 'p-map'
import { formatDuration } from '../../duration.ts'
import { errorTextOf } from '../../operator/request-error.ts'
import {
  consumerEnvironment,
  DAY,
  QUEUE_RETENTION_MS,
  type Registration,
  SECOND,
  type WatchRegistration,
} from '../../settings.ts'
import type { DeployedFunction, Inspector, Mapping } from '../aws/inspect.ts'
import { CHECKS, type Deployed, isRunning, quotaProblem, redriveOf, setAttribute, updateMapping } from './checks.ts'

export interface CheckResult {
  /** Absent for what all consumers share. */
  consumer?: string
  check: string
  result: 'ok' | 'warning' | 'failed'
  problem?: string
  fix?: string
}

const RESTORE = 'Restore it: remove it from the stack and deploy, then put it back and deploy again.'

const RAISE_QUOTA = `Raise Lambda's "Concurrent executions" in Service Quotas, or lower the consumers' maxConcurrency.`

/** Reads how each consumer is deployed, and runs every check on it. */
export async function runChecks(
  inspector: Inspector,
  registrations: Registration[],
  paused: string[],
): Promise<CheckResult[]> {
  // Lambda allows an account 15 such requests a second.
  const read = await pMap(registrations, (each) => readDeployed(inspector, each, paused.includes(each.name)), {
    concurrency: 2,
  })
  const deployed = read.filter((each) => 'handler' in each)
  const problem = quotaProblem(deployed, await inspector.unreservedConcurrency())
  return [
    checker()('account concurrency', problem, RAISE_QUOTA, 'warning'),
    ...read.flatMap((each) => ('handler' in each ? checkConsumer(each) : each)),
  ]
}

/** Gives the results of one consumer's checks or, with none named, of those that all share. */
export function checker(consumer?: string) {
  return (check: string, problem: string | false, fix: string, severity?: 'warning'): CheckResult =>
    problem ? { consumer, check, result: severity ?? 'failed', problem, fix } : { consumer, check, result: 'ok' }
}

function checkConsumer(deployed: Deployed): CheckResult[] {
  const check = checker(deployed.registration.name)
  return CHECKS.map(({ name, severity, problem, fix }) => check(name, problem(deployed), fix(deployed), severity))
}

/** A consumer as AWS has it now, or why it cannot be checked at all. */
async function readDeployed(
  inspector: Inspector,
  registration: Registration,
  isPaused: boolean,
): Promise<Deployed | CheckResult[]> {
  const { name: consumer, functionArn, queueUrl, deadLetterQueueUrl, scheduleGroup } = registration
  const broken = (check: string, problem: string) => checker(consumer)(check, problem, RESTORE)
  const [handler, queue, deadLetterQueue, readers, deadLetterReaders, scheduleGroupState] = await Promise.all([
    inspector.function(functionArn),
    inspector.queue(queueUrl),
    inspector.queue(deadLetterQueueUrl),
    inspector.mappings(registration.queueArn),
    inspector.mappings(registration.deadLetterQueueArn),
    scheduleGroup && inspector.scheduleGroupState(scheduleGroup),
  ])
  if (!handler || !queue || !deadLetterQueue) {
    const missing = [!handler && functionArn, !queue && queueUrl, !deadLetterQueue && deadLetterQueueUrl]
    return missing.filter(Boolean).map((name) => broken('exists', `${name} does not exist.`))
  }

  let settings: Deployed['settings']
  try {
    settings = consumerEnvironment.read(variablesOf(handler))
  } catch (error) {
    return [broken('environment', errorTextOf(error))]
  }

  const logGroup = handler.LoggingConfig?.LogGroup ?? `/aws/lambda/${handler.FunctionName}`
  const isOurs = ({ FunctionArn = '' }: Mapping) => unqualified(FunctionArn) === unqualified(functionArn)
  return {
    registration,
    handler,
    settings,
    queue,
    deadLetterQueue,
    mappings: readers.filter(isOurs),
    rivals: [...readers.filter((mapping) => !isOurs(mapping)), ...deadLetterReaders],
    scheduleGroupState,
    isPaused,
    logGroupClass: await inspector.logGroupClass(logGroup),
  }
}

function variablesOf({ FunctionName, Environment }: DeployedFunction) {
  // Lambda answers so when the caller may not use the key that encrypts them.
  if (Environment?.Error)
    throw new Error(`Cannot read the environment of ${FunctionName}: ${Environment.Error.Message}`)
  return Environment?.Variables ?? {}
}

/** Without the version or alias. */
function unqualified(functionArn: string): string {
  return functionArn.split(':').slice(0, 7).join(':')
}

/** The queues belong to someone else, so only what would keep letters from being collected or replayed is checked. */
export async function checkWatched(inspector: Inspector, watched: WatchRegistration): Promise<CheckResult[]> {
  const { name: consumer, queueUrl, deadLetterQueueUrl, deadLetterQueueArn } = watched
  const [queue, deadLetterQueue, readers] = await Promise.all([
    queueUrl ? inspector.queue(queueUrl) : undefined,
    inspector.queue(deadLetterQueueUrl),
    inspector.mappings(deadLetterQueueArn),
  ])
  const check = checker(consumer)
  if (!deadLetterQueue || (queueUrl && !queue)) {
    const missing = deadLetterQueue ? queueUrl : deadLetterQueueUrl
    return [check('exists', `${missing} does not exist.`, `Correct watch('${consumer}') or remove it, and deploy.`)]
  }

  const rival = readers.find(isRunning)
  const target = queue && redriveOf(queue).deadLetterTargetArn
  const retentionMs = Number(deadLetterQueue.MessageRetentionPeriod) * SECOND
  return [
    check(
      'no other reader',
      rival !== undefined && `${rival.FunctionArn} also takes messages from the DLQ.`,
      updateMapping(rival, '--no-enabled'),
    ),
    check(
      'redrive target',
      target !== undefined &&
        target !== deadLetterQueueArn &&
        `The queue's dead messages go to ${target}, so a replay that fails again would not be noticed.`,
      `Give watch('${consumer}') that queue as its deadLetterQueue, and deploy.`,
    ),
    check(
      'DLQ retention',
      retentionMs < DAY &&
        `The DLQ keeps a message for ${formatDuration(retentionMs)}, counted from its first send on a standard ` +
          'queue. One that is about that old when it dies expires before anyone can collect it.',
      `Have its owner run: ${setAttribute(deadLetterQueueUrl, 'MessageRetentionPeriod', QUEUE_RETENTION_MS / SECOND)}`,
      'warning',
    ),
  ]
}
