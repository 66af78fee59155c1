import type { Operations, WorldContext } from './account.ts'
import { ServiceError } from './service-error.ts'
import { md5 } from './sqs-rules.ts'

export interface StoredObject {
  Bytes: Buffer
  ETag: string
  ContentType: string
  LastModified: Date
  Metadata: Record<string, string>
}

type Address = { Bucket: string; Key: string }
type Put = Address &
  Partial<Pick<StoredObject, 'ContentType' | 'Metadata'>> & {
    Body?: string | Uint8Array
    IfNoneMatch?: string
    IfMatch?: string
  }
type List = { Bucket: string; Prefix?: string; MaxKeys?: number; ContinuationToken?: string; StartAfter?: string }

export function s3(world: WorldContext) {
  const buckets = new Map<string, Map<string, StoredObject>>()

  function bucket(name: string): Map<string, StoredObject> {
    const found = buckets.get(name)
    if (!found) throw new ServiceError('NoSuchBucket', 'The specified bucket does not exist', 404)
    return found
  }

  function object({ Bucket, Key }: Address): StoredObject {
    const found = bucket(Bucket).get(Key)
    if (!found) throw new ServiceError('NoSuchKey', 'The specified key does not exist.', 404)
    return found
  }

  const operations = {
    CreateBucket({ Bucket }: { Bucket: string }) {
      if (!/^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/.test(Bucket)) {
        throw new ServiceError('InvalidBucketName', 'The specified bucket is not valid.')
      }
      if (!buckets.has(Bucket)) buckets.set(Bucket, new Map())
    },
    HeadBucket: ({ Bucket }: Address) => void bucket(Bucket),

    PutObject({ Bucket, Key, Body = '', IfNoneMatch, IfMatch, ContentType = 'binary/octet-stream', Metadata }: Put) {
      const objects = bucket(Bucket)
      if (Buffer.byteLength(Key) > 1024) throw new ServiceError('KeyTooLongError', 'Your key is too long')
      if (IfNoneMatch && IfNoneMatch !== '*') throw new ServiceError('NotImplemented', 'If-None-Match must be *', 501)
      if ((IfNoneMatch && objects.has(Key)) || (IfMatch && object({ Bucket, Key }).ETag !== IfMatch)) {
        throw new ServiceError(
          'PreconditionFailed',
          'At least one of the pre-conditions you specified did not hold',
          412,
        )
      }
      const Bytes = Buffer.from(Body)
      const ETag = `"${md5(Bytes)}"`
      objects.set(Key, { Bytes, ETag, ContentType, Metadata: { ...Metadata }, LastModified: new Date(world.now()) })
      return { ETag }
    },
    /** A transport's `Body` is text. HTTP sends `Bytes`. */
    GetObject: (address: Address) => ({ ...object(address), Body: object(address).Bytes.toString() }),
    HeadObject: object,
    DeleteObject: ({ Bucket, Key }: Address) => void bucket(Bucket).delete(Key),

    ListObjectsV2({ Bucket, Prefix = '', MaxKeys = 1000, ContinuationToken, StartAfter = '' }: List) {
      const after = ContinuationToken ?? StartAfter
      const keys = [...bucket(Bucket).keys()].filter((key) => key.startsWith(Prefix) && key > after).sort()
      const Contents = keys.slice(0, Math.min(MaxKeys, 1000)).map((Key) => {
        const { ETag, Bytes, LastModified } = object({ Bucket, Key })
        return { Key, ETag, Size: Bytes.length, LastModified }
      })
      const IsTruncated = keys.length > Contents.length
      const NextContinuationToken = IsTruncated ? Contents.at(-1)?.Key : undefined
      return { Contents, KeyCount: Contents.length, IsTruncated, NextContinuationToken }
    },
  } satisfies Operations

  return { operations }
}
