import pMap from 'p-map'
import { messageOf } from '../../operator/request-error.ts'
import { consumerEnvironment, type Registration } from '../../settings.ts'
import type { DeployedFunction, Inspector, Mapping } from '../aws/inspect.ts'
import { CHECKS, type Deployed, quotaProblem } from './checks.ts'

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
    resultOf({ check: 'account concurrency' }, problem, () => RAISE_QUOTA, 'warning'),
    ...read.flatMap((each) => ('handler' in each ? checkConsumer(each) : each)),
  ]
}

export function resultOf(
  about: Pick<CheckResult, 'consumer' | 'check'>,
  problem: string | false,
  fix: () => string,
  severity: CheckResult['result'] = 'failed',
): CheckResult {
  return problem ? { ...about, result: severity, problem, fix: fix() } : { ...about, result: 'ok' }
}

function checkConsumer(deployed: Deployed): CheckResult[] {
  const consumer = deployed.registration.name
  return CHECKS.map(({ name: check, warning, problem, fix }) =>
    resultOf({ consumer, check }, problem(deployed), () => fix(deployed), warning ? 'warning' : 'failed'),
  )
}

/** A consumer as AWS has it now, or why it cannot be checked at all. */
async function readDeployed(
  inspector: Inspector,
  registration: Registration,
  isPaused: boolean,
): Promise<Deployed | CheckResult[]> {
  const { name: consumer, functionArn, queueUrl, deadLetterQueueUrl, scheduleGroup } = registration
  const broken = (check: string, problem: string) => resultOf({ consumer, check }, problem, () => RESTORE)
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
    return [broken('environment', messageOf(error))]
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
