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

    async delete(Key: string): Promise<void> {
      await call('s3', 'DeleteObject', { Bucket, Key }, TIMEOUT)
    },

    /** Deletes every object whose key starts so. */
    async deleteUnder(Prefix: string): Promise<void> {
      type Page = { Contents?: { Key: string }[]; IsTruncated?: boolean }
      const { Contents = [], IsTruncated } = await call<Page>('s3', 'ListObjectsV2', { Bucket, Prefix }, TIMEOUT)
      for (const { Key } of Contents) await this.delete(Key)
      if (IsTruncated) await this.deleteUnder(Prefix)
    },
  }
}
