import { createHash } from '../message/hash.ts'

/** Stands for a step's name in the row's head, where erasure does not reach. */
export function tagOf(name: string): string {
  return hashOf(name).slice(0, 10)
}

/** One hash for a message and its resends, even if they are written differently. */
export function contentHashOf({ eventHash, hash }: { eventHash?: string; hash?: string }): string | undefined {
  return eventHash ?? hash
}

/** Rows and idempotency keys outlast a deploy, so this must never change. */
export function hashOf(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex')
}
