import type { Call } from './call.ts'
import { hasStatus } from './transport.ts'

export type Bucket = ReturnType<typeof bucket>

const TIMEOUT = { timeoutMs: 5000 }

export function bucket(call: Call, Bucket: string) {
  return {
    /** Never overwrites: an object that is already there stays as it is. */
    async create(Key: string, Body: string): Promise<void> {
      try {
        await call('s3', 'PutObject', { Bucket, Key, Body, IfNoneMatch: '*' }, TIMEOUT)
      } catch (error) {
        if (!hasStatus(error, 412)) throw error
      }
    },

    async read(Key: string): Promise<string> {
      const { Body } = await call<{ Body: string }>('s3', 'GetObject', { Bucket, Key }, TIMEOUT)
      return Body
    },
  }
}
