import { Duration, Names, RemovalPolicy, Stack } from 'aws-cdk-lib'
import { AttributeType, BillingMode, ProjectionType, Table, TableEncryption } from 'aws-cdk-lib/aws-dynamodb'
import { BlockPublicAccess, Bucket, BucketEncryption, StorageClass } from 'aws-cdk-lib/aws-s3'
import { StringParameter } from 'aws-cdk-lib/aws-ssm'
import type { Construct } from 'constructs'
import { type Registration, type SharedSettings, TABLE, type WatchRegistration } from '../settings.ts'
import { acknowledge } from './nag-exceptions.ts'
import type { ReprieveProps } from './props.ts'

/** The props of a `Reprieve`, with their defaults. */
export type Defaults = ReprieveProps & Required<Pick<ReprieveProps, 'removalPolicy' | 'logRetention'>>

export interface Stores {
  table: Table
  archive: Bucket
  /** The SSM path under which each consumer registers. */
  registry: string
  settings: SharedSettings
}

// The coldest class that GetObject still reads at once.
const COLD_STORAGE = { storageClass: StorageClass.GLACIER_INSTANT_RETRIEVAL, transitionAfter: Duration.days(90) }

export function createStores(scope: Construct, defaults: Defaults): Stores {
  const deployment = Names.uniqueResourceName(scope, { maxLength: 128, separator: '-', allowedSpecialCharacters: '-' })
  const table = createTable(scope, defaults)
  const archive = createArchive(scope, defaults)
  const settings = { deployment, table: table.tableName, archive: archive.bucketName }
  return { table, archive, registry: `/reprieve/${deployment}`, settings }
}

function createTable(scope: Construct, { encryptionKey, removalPolicy, warmThroughput: given }: Defaults): Table {
  // CloudFormation wants at least one of the two numbers.
  const warmThroughput = (given?.readUnitsPerSecond ?? given?.writeUnitsPerSecond) ? given : undefined
  const key = (name: string) => ({ name, type: AttributeType.STRING })
  const table = new Table(scope, 'Table', {
    partitionKey: key(TABLE.partitionKey),
    timeToLiveAttribute: TABLE.timeToLive,
    billingMode: BillingMode.PAY_PER_REQUEST,
    warmThroughput,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    encryption: encryptionKey && TableEncryption.CUSTOMER_MANAGED,
    encryptionKey,
    removalPolicy,
  })
  for (const { name, partitionKey, sortKey, attributes } of TABLE.indexes) {
    table.addGlobalSecondaryIndex({
      indexName: name,
      partitionKey: key(partitionKey),
      sortKey: key(sortKey),
      // An index that cannot keep up throttles writes to the table.
      warmThroughput,
      ...(attributes.length > 0
        ? { projectionType: ProjectionType.INCLUDE, nonKeyAttributes: attributes }
        : { projectionType: ProjectionType.KEYS_ONLY }),
    })
  }
  return table
}

function createArchive(scope: Construct, { encryptionKey, removalPolicy, archiveRetention }: Defaults): Bucket {
  // Cold storage is billed for at least 90 days.
  const goesCold = !archiveRetention || archiveRetention.toDays() > COLD_STORAGE.transitionAfter.toDays()
  const archive = new Bucket(scope, 'Archive', {
    encryption: encryptionKey ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
    encryptionKey,
    bucketKeyEnabled: encryptionKey && true,
    enforceSSL: true,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    lifecycleRules: [
      ...(goesCold ? [{ transitions: [COLD_STORAGE] }] : []),
      // The sweep erases letters. A rule for them would also take the only copy of a parked or blocked message.
      ...(archiveRetention ? [{ prefix: 'runs/', expiration: archiveRetention }] : []),
      // The bucket has no versioning. If a company's rules turn it on, what was erased must still go.
      { noncurrentVersionExpiration: Duration.days(1), expiredObjectDeleteMarker: true },
    ],
    removalPolicy,
    autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
  })
  acknowledge(archive, 'accessLogs')
  return archive
}

/** Tells the replay function of a consumer or a watched queue. */
export function register(scope: Construct, { registry }: Stores, registration: Registration | WatchRegistration) {
  return new StringParameter(scope, 'Registration', {
    parameterName: `${registry}/${registration.name}`,
    stringValue: Stack.of(scope).toJsonString(registration),
  })
}
