import { setTimeout as sleep } from 'node:timers/promises'
import { InvokeCommand, type InvokeCommandOutput, LambdaClient } from '@aws-sdk/client-lambda'
import { MINUTE, SECOND } from '../../settings.ts'
import { explained } from './errors.ts'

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

/** Invokes one function and waits for its answers. An error inside it is thrown here, with its name and message. */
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

  return async (event: unknown, signal?: AbortSignal): Promise<unknown> => {
    const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify(event) })
    const output = await explained(access, 'lambda:InvokeFunction', FunctionName, () => send(command, signal))
    const answer = JSON.parse(output.Payload?.transformToString() || 'null')
    if (!output.FunctionError) return answer
    throw Object.assign(new Error(answer?.errorMessage ?? `${FunctionName} failed.`), { name: answer?.errorType })
  }
}

export async function regionOf(access: Access): Promise<string> {
  const { region } = new LambdaClient(access).config
  return explained(access, 'Finding the region', 'this machine', async () => String(await region()))
}
