import { presign } from '../../aws/sts.ts'
import { SECOND } from '../../settings.ts'
import { ACCOUNT, type Operations, SECRET_ACCESS_KEY } from './account.ts'
import { ServiceError } from './service-error.ts'

export interface Presigned {
  query: Record<string, string>
  headers: Record<string, string | undefined>
}

/**
 * Says who presigned a request: the user who is named after the access key. Unlike the other stand-ins it verifies the
 * signature. It goes by the real clock, as the signer does.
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
      const signedAt = Date.parse(query['X-Amz-Date']?.replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:') ?? '')
      if (!(Math.abs(Date.now() - signedAt) <= Number(query['X-Amz-Expires']) * SECOND)) {
        throw new ServiceError('SignatureDoesNotMatch', `Signature expired: ${query['X-Amz-Date']}`, 403)
      }
      return { Arn: `arn:aws:iam::${ACCOUNT}:user/${accessKeyId}`, UserId: accessKeyId, Account: ACCOUNT }
    },
  } satisfies Operations

  return { operations }
}
