import { bindingOf, isFresh, type Proof, signerOf } from '../../aws/sts.ts'
import { AwsError, hasStatus } from '../../aws/transport.ts'
import { DAY } from '../../settings.ts'
import { expiryAt, FORMAT } from '../../store/rows.ts'
import { fields, text } from '../api/fields.ts'
import type { OperatorContext } from '../context.ts'
import { RequestError } from '../request-error.ts'

/** Any request may have this as its `proof`. The command and the console add it. */
export const proofSchema = fields({
  nonce: text(100),
  credential: text(300),
  date: text(16),
  securityToken: text(20_000).optional(),
  signature: text(64),
})

export interface Caller {
  /** The ARN that STS gave. Without one, the caller is unverified. */
  principal?: string
  /** Why a proof could not be checked. */
  unchecked?: string
}

/**
 * Refuses a proof that is forged, expired, made for another request, or used before. If STS or the table cannot be
 * reached, the caller counts as unverified, like one who sent no proof: IAM has let them in, and on-call must not wait.
 */
export async function identify(context: OperatorContext, proof: Proof | undefined, request: unknown): Promise<Caller> {
  if (!proof) return {}
  refuseIfStale(proof)
  try {
    const principal = await verify(context, proof, request)
    await markAsUsed(context, proof)
    return { principal }
  } catch (error) {
    if (error instanceof AwsError) return { unchecked: error.name }
    throw error
  }
}

/** A nonce is remembered for only a day, so refusing a reused proof must not depend on how STS treats an old one. */
function refuseIfStale({ date }: Proof): void {
  if (isFresh(date)) return
  throw new RequestError(
    'The proof of identity was not made within 15 minutes of now. Check your clock, and send the request again.',
    'BadProof',
  )
}

function verify({ call, invokedArn }: OperatorContext, proof: Proof, request: unknown): Promise<string> {
  return signerOf(call, proof, bindingOf(invokedArn, request, proof.nonce)).catch((error) => {
    if (!(hasStatus(error, 400) || hasStatus(error, 403)) || error.retryable) throw error
    // STS's own message may quote the request, and so the session token.
    throw new RequestError(
      `STS does not accept the proof of identity (${error.name}). It was made for another request, or with ` +
        'credentials that are not valid. Check your credentials, and send the request again.',
      'BadProof',
    )
  })
}

/** Only the nonce is stored, never the signature. */
async function markAsUsed({ table, host }: OperatorContext, { nonce }: Proof): Promise<void> {
  const revision = host.uuid()
  const item = { pk: `:proof#${nonce}`, format: FORMAT, revision, expiresAt: expiryAt(host.now() + DAY) }
  // The second half accepts a retry of this very write.
  const isFirst = await table.put(item, {
    condition: 'attribute_not_exists(#pk) OR #revision = :revision',
    values: { revision },
  })
  if (!isFirst) {
    throw new RequestError('This proof of identity has been used already. Each request needs its own.', 'BadProof')
  }
}
