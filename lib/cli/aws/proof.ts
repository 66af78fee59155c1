import { randomUUID } from 'node:crypto'
import aws4 from 'aws4'
import { hostnameOf } from '../../aws/endpoint.ts'
import { BINDING_HEADER, bindingOf, IDENTITY_QUERY, type Proof } from '../../aws/sts.ts'

interface Signer {
  region: string
  credentials: aws4.Credentials
  now: number
}

/** Lets the replay function learn from STS who sent this very request. Making it calls nothing. */
export function proofFor(lambdaFunction: string, request: unknown, { region, credentials, now }: Signer): Proof {
  const nonce = randomUUID()
  const date = new Date(now).toISOString().replace(/[-:]|\.\d+/g, '')
  const unsigned = {
    service: 'sts',
    region,
    host: hostnameOf('sts', region),
    path: `/?${new URLSearchParams({ ...IDENTITY_QUERY, 'X-Amz-Date': date })}`,
    headers: { [BINDING_HEADER]: bindingOf(lambdaFunction, request, nonce) },
    signQuery: true,
  }
  const query = new URLSearchParams(aws4.sign(unsigned, credentials).path?.split('?')[1])
  return {
    nonce,
    credential: query.get('X-Amz-Credential') ?? '',
    date,
    securityToken: credentials.sessionToken,
    signature: query.get('X-Amz-Signature') ?? '',
  }
}
