import { randomUUID } from 'node:crypto'
import type { Credentials } from 'aws4'
import { BINDING_HEADER, bindingOf, IDENTITY_QUERY, type Proof, presign } from '../../aws/sts.ts'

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
