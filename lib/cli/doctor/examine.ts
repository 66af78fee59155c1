import pMap from 'p-map'
import { messageOf } from '../../dead-letters/refusal.ts'
import { consumerEnvironment, type Registration } from '../../settings.ts'
import type { DeployedFunction, Inspector, Mapping } from '../aws/inspect.ts'
import { CHECKS, type Deployed } from './checks.ts'

export interface Finding {
  /** Absent for what all consumers share. */
  consumer?: string
  check: string
  result: 'ok' | 'warning' | 'failed'
  problem?: string
  fix?: string
}

const RESTORE = 'Restore it: remove it from the stack and deploy, then put it back and deploy again.'

export async function examine(inspector: Inspector, registrations: Registration[]): Promise<Finding[]> {
  const findingsOf = async (registration: Registration) => {
    const findings = await examineOne(inspector, registration)
    return findings.map((finding) => ({ consumer: registration.name, ...finding }))
  }
  // Lambda allows an account 15 such requests a second.
  return (await pMap(registrations, findingsOf, { concurrency: 2 })).flat()
}

async function examineOne(inspector: Inspector, registration: Registration): Promise<Finding[]> {
  const { functionArn, queueUrl, deadLetterQueueUrl, scheduleGroup } = registration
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
    return missing
      .filter(Boolean)
      .map((name) => ({ check: 'exists', result: 'failed', problem: `${name} does not exist.`, fix: RESTORE }))
  }

  let settings: Deployed['settings']
  try {
    settings = consumerEnvironment.read(variablesOf(handler))
  } catch (error) {
    return [{ check: 'environment', result: 'failed', problem: messageOf(error), fix: RESTORE }]
  }

  const isOurs = ({ FunctionArn = '' }: Mapping) => unqualified(FunctionArn) === unqualified(functionArn)
  const mappings = readers.filter(isOurs)
  const rivals = [...readers.filter((mapping) => !isOurs(mapping)), ...deadLetterReaders]
  const deployed = { registration, handler, settings, queue, deadLetterQueue, mappings, rivals, scheduleGroupState }
  return CHECKS.map(({ name: check, warning, problem: problemOf, fix }) => {
    const problem = problemOf(deployed)
    return problem
      ? { check, result: warning ? 'warning' : 'failed', problem, fix: fix(deployed) }
      : { check, result: 'ok' }
  })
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
