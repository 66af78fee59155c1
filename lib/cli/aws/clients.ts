import { setTimeout as sleep } from 'node:timers/promises'
import { InvokeCommand, type InvokeCommandOutput, LambdaClient } from '@aws-sdk/client-lambda'
import { MINUTE, SECOND } from '../../settings.ts'
import { explained } from './errors.ts'
import { proofFor } from './proof.ts'

/** Whom an operator's requests go to, and as whom. What is absent comes from the SDK's usual chain. */
export interface Access {
  profile?: string
  region?: string
  endpoint?: string
  credentials?: { accessKeyId: string; secretAccessKey: string }
}

/** The SDK has no timeouts of its own. */
export function configOf(access: Access, requestTimeout = 20 * SECOND) {
  // With `ignoreCache`, a new client reads the credentials file again, and so finds credentials that were renewed.
  return {
    ...access,
    ignoreCache: true,
    requestHandler: { connectionTimeout: 10 * SECOND, requestTimeout, throwOnRequestTimeout: true },
  }
}

/** No invocation lasts longer. */
const MAX_INVOCATION_MS = 16 * MINUTE
const THROTTLED_WAITS_MS = [250, 1000, 4000]

/** Invokes the replay function with a proof of identity. An error inside it is thrown here, with its name and message. */
export function invoker(access: Access, FunctionName: string) {
  // An invocation whose answer was lost may have run, so the SDK must not repeat it. A throttled one has not run.
  const lambda = new LambdaClient({ ...configOf(access, MAX_INVOCATION_MS), maxAttempts: 1 })

  async function send(
    command: InvokeCommand,
    abortSignal?: AbortSignal,
    [wait, ...waits] = THROTTLED_WAITS_MS,
  ): Promise<InvokeCommandOutput> {
    try {
      return await lambda.send(command, { abortSignal })
    } catch (error) {
      if (wait === undefined || Object(error).name !== 'TooManyRequestsException') throw error
      await sleep(wait)
      return send(command, abortSignal, waits)
    }
  }

  async function withProof(event: object): Promise<InvokeCommand> {
    const { region, credentials, systemClockOffset } = lambda.config
    const signer = { region: await region(), credentials: await credentials(), now: Date.now() + systemClockOffset }
    const proof = proofFor(FunctionName, event, signer)
    return new InvokeCommand({ FunctionName, Payload: JSON.stringify({ ...event, proof }) })
  }

  return async (event: object, signal?: AbortSignal): Promise<unknown> => {
    const invoke = async () => send(await withProof(event), signal)
    const output = await explained(access, 'lambda:InvokeFunction', FunctionName, invoke)
    const answer = JSON.parse(output.Payload?.transformToString() || 'null')
    if (!output.FunctionError) return answer
    throw Object.assign(new Error(answer?.errorMessage ?? `${FunctionName} failed.`), { name: answer?.errorType })
  }
}

/** Asks Lambda whether IAM lets the caller invoke this function or alias. Nothing is run. */
export function mayInvoke(access: Access, FunctionName: string): Promise<boolean> {
  const dryRun = new InvokeCommand({ FunctionName, InvocationType: 'DryRun' })
  return explained(access, 'lambda:InvokeFunction', FunctionName, () =>
    new LambdaClient(configOf(access)).send(dryRun).then(Boolean, (error) => {
      if (error.name === 'AccessDeniedException') return false
      throw error
    }),
  )
}

export async function regionOf(access: Access): Promise<string> {
  const { region } = new LambdaClient(access).config
  return explained(access, 'Finding the region', 'this machine', async () => String(await region()))
}
