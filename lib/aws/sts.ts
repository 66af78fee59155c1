/**
 * A proof of identity is a presigned GetCallerIdentity request, as EKS uses. Whoever holds it can ask STS who signed
 * it, and can do nothing else with it. A signed header ties it to one request to one function.
 */

import { createHash } from 'node:crypto'
import aws4 from 'aws4'
import { SECOND } from '../settings.ts'
import type { Call } from './call.ts'
import { hostnameOf } from './endpoint.ts'
import { realNow } from './host.ts'
import { AwsError } from './transport.ts'

/** Only the parts that vary. The verifier builds the URL, so a caller cannot point it at another host or action. */
export interface Proof {
  /** Makes each proof different, so that it can be accepted only once. */
  nonce: string
  credential: string
  date: string
  securityToken?: string
  signature: string
}

export const BINDING_HEADER = 'x-reprieve-request'

/** What every proof asks. */
export const IDENTITY_QUERY = { Action: 'GetCallerIdentity', Version: '2011-06-15', 'X-Amz-Expires': '900' }

/** Whether an `X-Amz-Date`, such as `20270131T030000Z`, is within `X-Amz-Expires` of now, before or after. */
export function isFresh(date: string): boolean {
  const signedAt = Date.parse(date.replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'))
  return Math.abs(realNow() - signedAt) <= Number(IDENTITY_QUERY['X-Amz-Expires']) * SECOND
}

/** The value of the signed header. The function may be given by name or by ARN, with its alias if it has one. */
export function bindingOf(lambdaFunction: string, request: unknown, nonce: string): string {
  const name = lambdaFunction.replace(/^.*:function:/, '')
  return createHash('sha256')
    .update(JSON.stringify([name, nonce, request]))
    .digest('hex')
}

type Fields = Record<string, string>

/** The query of a GET of the region's STS, with its signature added. */
export function presign(query: Fields, headers: Fields, region: string, credentials: aws4.Credentials): Fields {
  const path = `/?${new URLSearchParams(query)}`
  const request = { service: 'sts', region, host: hostnameOf('sts', region), path, headers, signQuery: true }
  return Object.fromEntries(new URLSearchParams(aws4.sign(request, credentials).path?.split('?')[1]))
}

/** The ARN of whoever signed the proof. STS answers 400 or 403 if it is forged, expired or has another binding. */
export async function signerOf(call: Call, proof: Proof, binding: string): Promise<string> {
  const query = {
    ...IDENTITY_QUERY,
    'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
    'X-Amz-Credential': proof.credential,
    'X-Amz-Date': proof.date,
    ...(proof.securityToken && { 'X-Amz-Security-Token': proof.securityToken }),
    'X-Amz-SignedHeaders': `host;${BINDING_HEADER}`,
    'X-Amz-Signature': proof.signature,
  }
  const input = { query, headers: { [BINDING_HEADER]: binding } }
  const { Arn } = await call<{ Arn?: string }>('sts', 'GetCallerIdentity', input)
  if (!Arn) throw new AwsError({ service: 'sts', operation: 'GetCallerIdentity' }, 'NoArn', 'the answer names nobody')
  return Arn
}
