import { isFresh, presign } from '../../aws/sts.ts'
import { ACCOUNT, type Operations, SECRET_ACCESS_KEY } from './account.ts'
import { ServiceError } from './service-error.ts'

export interface Presigned {
  query: Record<string, string>
  headers: Record<string, string | undefined>
}

/**
 * Says who presigned a request: the user who is named after the access key. Unlike the other stand-ins it verifies the
 * signature.
 */
export function sts() {
  const operations = {
    GetCallerIdentity({ query: { 'X-Amz-Signature': signature, ...query }, headers }: Presigned) {
      const [accessKeyId = '', , region = ''] = query['X-Amz-Credential']?.split('/') ?? []
      const signedHeaders = query['X-Amz-SignedHeaders']?.split(';').filter((name) => name !== 'host') ?? []
      const signed = Object.fromEntries(signedHeaders.map((name) => [name, headers[name] ?? '']))
      const expected = presign(query, signed, region, { accessKeyId, secretAccessKey: SECRET_ACCESS_KEY })
      if (expected['X-Amz-Signature'] !== signature) {
        throw new ServiceError('SignatureDoesNotMatch', 'The signature is not that of this request.', 403)
      }
      if (!isFresh(query['X-Amz-Date'] ?? '')) {
        throw new ServiceError('SignatureDoesNotMatch', `Signature expired: ${query['X-Amz-Date']}`, 403)
      }
      return { Arn: `arn:aws:iam::${ACCOUNT}:user/${accessKeyId}`, UserId: accessKeyId, Account: ACCOUNT }
    },
  } satisfies Operations

  return { operations }
}
