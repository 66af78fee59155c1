import pMap from 'p-map'
import { parsed } from '../message/is-json.ts'
import { queueNameOf } from '../settings.ts'
import type { Inspector } from './aws/inspect.ts'

interface FoundQueue {
  arn: string
  /** As SQS has it: a key's id or ARN, or an alias or its ARN. */
  kmsKey?: string
}

/** A DLQ, and the queues whose redrive policies name it. */
export interface Watchable {
  /** What the stack, the command and the console will call it. */
  name: string
  deadLetterQueue: FoundQueue
  sources: FoundQueue[]
  /** About how many messages the DLQ holds. */
  dead: number
}

const MAX_NAME_LENGTH = 48

export const nameOf = ({ arn }: FoundQueue) => queueNameOf({ queueArn: arn })

/** The region's DLQs, fullest first. */
export async function findWatchable(aws: Inspector): Promise<Watchable[]> {
  // A queue that was deleted since the listing has no attributes.
  const described = await pMap(await aws.queueUrls(), async (url) => (await aws.queue(url)) ?? {}, { concurrency: 10 })
  const queues = described.map((attributes) => ({
    arn: attributes.QueueArn ?? '',
    kmsKey: attributes.KmsMasterKeyId,
    depth: Number(attributes.ApproximateNumberOfMessages ?? 0),
    target: Object(parsed(attributes.RedrivePolicy ?? '')).deadLetterTargetArn,
  }))
  const sourcesOf = new Map<string, FoundQueue[]>()
  for (const queue of queues) sourcesOf.set(queue.target, [...(sourcesOf.get(queue.target) ?? []), queue])

  const taken = new Set<string>()
  return queues
    .flatMap((deadLetterQueue) => {
      const sources = sourcesOf.get(deadLetterQueue.arn) ?? []
      const [first, second] = sources
      if (!first) return []
      const name = unusedName(nameOf(second ? deadLetterQueue : first), taken)
      return { name, deadLetterQueue, sources, dead: deadLetterQueue.depth }
    })
    .sort((a, b) => b.dead - a.dead)
}

/** A queue's name may be longer than ours, and two may differ only in what is cut off. */
function unusedName(queueName: string, taken: Set<string>): string {
  const base = queueName.replace(/\.fifo$/, '').replace(/^[^a-z\d]+/i, '') || 'queue'
  let name = base.slice(0, MAX_NAME_LENGTH)
  for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${base.slice(0, MAX_NAME_LENGTH - 4)}-${copy}`
  taken.add(name.toLowerCase())
  return name
}

/** A CDK app that watches these queues and owns nothing of theirs. */
export function watchApp(chosen: Watchable[]): string {
  const [, , , region, account] = chosen[0]?.deadLetterQueue.arn.split(':') ?? []
  const calls = chosen.map(watchCall).join('\n')
  const keyImport = calls.includes('Key.fromLookup') ? "import { Key } from 'aws-cdk-lib/aws-kms'\n" : ''
  return `import { App, Stack } from 'aws-cdk-lib'
${keyImport}import { Queue } from 'aws-cdk-lib/aws-sqs'
import { Reprieve } from 'sqs-reprieve/cdk'

const stack = new Stack(new App(), 'Reprieve', { env: { account: '${account}', region: '${region}' } })
const reprieve = new Reprieve(stack, 'Reprieve')

const newId = () => \`Existing\${stack.node.children.length}\`

/** A queue that something else deploys. Nothing about it is changed. */
const existing = (queueArn: string, keyArn?: string) => Queue.fromQueueAttributes(stack, newId(), { queueArn, keyArn })

// To search by a business id and group by event type, give each JSON Pointers: subject: '/invoiceId', type: '/type'
${calls}`
}

export function watchCall({ name, deadLetterQueue, sources }: Watchable): string {
  const [source, second] = sources
  const queueLine =
    source && !second
      ? `queue: ${importOf(source)},`
      : `// ${sources.length} queues share this DLQ, so its letters can be read and exported, but not replayed.`
  return `reprieve.watch('${name}', {\n  deadLetterQueue: ${importOf(deadLetterQueue)},\n  ${queueLine}\n})\n`
}

function importOf(queue: FoundQueue): string {
  return `existing(${[`'${queue.arn}'`, keyArnOf(queue)].filter(Boolean).join(', ')})`
}

/** Code for the ARN of the queue's key. IAM takes no alias, and the key that AWS manages needs no grant. */
function keyArnOf({ arn, kmsKey }: FoundQueue): string | undefined {
  const alias = kmsKey?.match(/alias\/[\w/-]+$/)?.[0]
  if (!kmsKey || alias === 'alias/aws/sqs') return undefined
  if (alias) return `Key.fromLookup(stack, newId(), { aliasName: '${alias}' }).keyArn`
  const [, partition, , region, account] = arn.split(':')
  return `'${kmsKey.startsWith('arn:') ? kmsKey : `arn:${partition}:kms:${region}:${account}:key/${kmsKey}`}'`
}
