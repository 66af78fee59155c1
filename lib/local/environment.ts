/** Keeps a handler's own SDK clients away from AWS. */
import http from 'node:http'
import https from 'node:https'
import { syncBuiltinESMExports } from 'node:module'
import { devNull } from 'node:os'
import type { Environment } from '../settings.ts'
import { REGION } from './aws/account.ts'

/** With these, the AWS SDK looks for credentials nowhere but in the environment. */
export const NO_CREDENTIAL_SOURCES = {
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: 'true',
}

export function localEnvironment(endpoint: string): Record<string, string> {
  return {
    ...NO_CREDENTIAL_SOURCES,
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
    AWS_ACCESS_KEY_ID: 'local',
    AWS_SECRET_ACCESS_KEY: 'local',
    // Under Node 20 it would be a line in the function's log that Lambda's runtime never writes.
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  }
}

/** Unsets each of AWS's variables: a profile, or one service's endpoint, would outrank the local settings. */
export function withoutAws(env: Environment): Environment {
  const names = Object.keys(env).filter((name) => name.startsWith('AWS_'))
  return Object.fromEntries(names.map((name) => [name, undefined]))
}

const SIGNED_LOCALLY_FOR_SQS = /Credential=local\d*\/\d+\/[\w-]+\/sqs\//

/**
 * A default SQS client ignores its endpoint and calls the host in the queue's URL, and no variable changes that. So a
 * handler that has a real queue's URL would post its messages to AWS. This sends them to `endpoint` instead, until the
 * returned function is called. It touches only SQS requests that are signed with the kit's dummy credentials.
 */
export function keepQueueUrlsLocal(endpoint: string): () => void {
  const original = https.request
  const { host, hostname, port } = new URL(endpoint)
  https.request = new Proxy(original, {
    apply(request, self, parameters) {
      const [options, callback] = parameters
      if (!SIGNED_LOCALLY_FOR_SQS.test(options?.headers?.authorization)) return Reflect.apply(request, self, parameters)
      const { method, path, headers } = options
      return http.request({ hostname, port, method, path, headers: { ...headers, host } }, callback)
    },
  })
  syncBuiltinESMExports()
  return () => {
    https.request = original
    syncBuiltinESMExports()
  }
}
