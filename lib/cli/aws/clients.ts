import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { InvokeCommand, type InvokeCommandOutput, LambdaClient } from '@aws-sdk/client-lambda'
import type { Credentials } from 'aws4'
import { BINDING_HEADER, bindingOf, IDENTITY_QUERY, type Proof, presign } from '../../aws/sts.ts'
import { RequestError } from '../../operator/request-error.ts'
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

  return async (request: object, signal?: AbortSignal): Promise<unknown> => {
    const output = await explained(access, 'lambda:InvokeFunction', FunctionName, async () => {
      const { region, credentials, systemClockOffset } = lambda.config
      const signer = { region: await region(), credentials: await credentials(), now: Date.now() + systemClockOffset }
      // The proof comes first, because release 0.1.0 names only the first field that it does not know.
      const Payload = JSON.stringify({ proof: proofFor(FunctionName, request, signer), ...request })
      return send(new InvokeCommand({ FunctionName, Payload }), signal)
    })
    const answer = JSON.parse(output.Payload?.transformToString() || 'null')
    if (!output.FunctionError) return answer
    const { errorType: name, errorMessage: message = `${FunctionName} failed.` } = answer ?? {}
    if (name === 'BadRequest' && /^"[\w-]+" has no field "proof"/.test(message)) {
      const advice = 'Deploy its stack again, by the steps in the CHANGELOG.md of sqs-reprieve.'
      throw new RequestError(
        `${FunctionName} is of release 0.1.0, which this command cannot use. ${advice}`,
        'BadProof',
      )
    }
    throw Object.assign(new Error(message), { name })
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

interface Signer {
  region: string
  credentials: Credentials
  now: number
}

/** Lets the replay function learn from STS who sent this very request. Making it calls nothing. */
export function proofFor(lambdaFunction: string, request: unknown, { region, credentials, now }: Signer): Proof {
  const nonce = randomUUID()
  const date = new Date(now).toISOString().replace(/[-:]|\.\d+/g, '')
  const headers = { [BINDING_HEADER]: bindingOf(lambdaFunction, request, nonce) }
  const signed = presign({ ...IDENTITY_QUERY, 'X-Amz-Date': date }, headers, region, credentials)
  const { 'X-Amz-Credential': credential = '', 'X-Amz-Signature': signature = '' } = signed
  return { nonce, credential, date, securityToken: credentials.sessionToken, signature }
}
