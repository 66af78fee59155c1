/** The order of the messages that wait behind a FIFO group's dead letter. Their bodies are in the archive. */

import type { Aws } from '../aws/connect.ts'
import type { Item } from '../aws/dynamodb.ts'
import { createHash } from '../message/hash.ts'
import { DAY, rowPrefix } from '../settings.ts'
import { checkFormat, compareAndSet, expiryAt, FORMAT, type RowType, readMany, readOne } from './rows.ts'

/** One row for each FIFO group that is blocked, or was a short while ago. Waiting messages have numbered slots. */
export interface Block {
  consumer: string
  /** A hash of the group's id, which is often a customer's. */
  name: string
  revision?: string
  /** Stored only while messages wait. */
  groupId?: string
  /** The dead message that the rest wait for. Without one, they are being run. */
  letterId?: string
  /** The slots in use are `first` to `next - 1`. */
  first: number
  next: number
  /** The ids in the last page of slots. Each earlier page is a row of its own, so no write grows with the wait. */
  lastPage: string[]
  /** Some slots may hold letters, which do not count as blocked: an operator discarded them, or SQS moved them. */
  hasGaps?: true
}

export type BlockKey = Pick<Block, 'consumer' | 'name'>

/** With this many ids, a row is still about one write unit. */
const PAGE_SIZE = 16
/** A row that is no longer needed is left to expire, because functions may not delete. */
const KEPT_AFTER_USE_MS = DAY

/** The partitions of the index `letters` that list the blocks in which messages wait. */
export function blockPartitionOf(consumer: string, state: 'blocked' | 'draining'): string {
  return `${consumer}#blocks#${state}`
}

const BLOCKS: RowType<Block> = { keyOf, itemOf, rowOf: ({ row }) => JSON.parse(String(row)) }

function keyOf({ consumer, name }: BlockKey): string {
  return `${rowPrefix(consumer)}block#${name}`
}

function itemOf({ revision: _, ...block }: Block, now: number): Item {
  if (lengthOf(block) > 0) {
    const shelf = blockPartitionOf(block.consumer, block.letterId ? 'blocked' : 'draining')
    return { row: JSON.stringify(block), shelf, position: block.name }
  }
  const row = JSON.stringify({ ...block, groupId: undefined, hasGaps: undefined })
  return { row, expiresAt: block.letterId ? undefined : expiryAt(now + KEPT_AFTER_USE_MS) }
}

export function blockKeyOf(consumer: string, groupId: string): BlockKey {
  return { consumer, name: createHash('sha256').update(groupId).digest('hex').slice(0, 32) }
}

function emptyBlock(key: BlockKey): Block {
  return { ...key, first: 0, next: 0, lastPage: [] }
}

/** In the order of the keys. A group that has no row gets an empty block. */
export async function readBlocks(aws: Aws, keys: BlockKey[]): Promise<Block[]> {
  const found = new Map((await readMany(aws, BLOCKS, keys.map(keyOf))).map((block) => [keyOf(block), block]))
  return keys.map((key) => found.get(keyOf(key)) ?? emptyBlock(key))
}

/** See `compareAndSet`. */
export function changeBlock(aws: Aws, seen: Block, change: (block: Block) => Block | undefined): Promise<Block> {
  return compareAndSet(aws, BLOCKS, seen, change)
}

export function lengthOf({ first, next }: Block): number {
  return next - first
}

export function isDraining(block: Block): boolean {
  return lengthOf(block) > 0 && !block.letterId
}

/** Gives a message the next slot. After a crash it may get a second one, which is skipped when its turn comes. */
export async function enqueue(aws: Aws, seen: Block, groupId: string, id: string): Promise<Block> {
  const isFull = ({ lastPage }: Block) => lastPage.length === PAGE_SIZE
  if (isFull(seen) && lengthOf(seen) > 0) {
    // A full page never changes, so it does no harm if this write is repeated, or lands late.
    await writePage(aws, seen, pageOf(seen.next - 1), { ids: JSON.stringify(seen.lastPage) })
  }
  return changeBlock(aws, seen, (block) => {
    if (block.lastPage.includes(id)) return undefined
    if (isFull(block) && block.next !== seen.next) {
      throw new Error(`Row ${keyOf(block)} changed while a page was written.`)
    }
    const lastPage = isFull(block) ? [id] : [...block.lastPage, id]
    return { ...block, groupId, next: block.next + 1, lastPage }
  })
}

/**
 * Blocks a group behind a letter that its consumer never saw die. If the group is waiting already, the letter takes the
 * next slot, and blocks the rest when its turn comes. Doing this twice does no harm.
 */
export async function blockOrEnqueue(aws: Aws, consumer: string, groupId: string, letterId: string): Promise<void> {
  const key = blockKeyOf(consumer, groupId)
  const seen = (await readOne(aws, BLOCKS, keyOf(key))) ?? emptyBlock(key)
  const block = await changeBlock(aws, seen, (current) =>
    current.letterId || lengthOf(current) > 0 ? undefined : { ...current, letterId },
  )
  await takeSlotUnlessBlocking(aws, block, groupId, letterId)
}

export async function takeSlotUnlessBlocking(aws: Aws, block: Block, groupId: string, letterId: string) {
  return block.letterId === letterId ? block : noteGap(aws, await enqueue(aws, block, groupId, letterId))
}

/** See `hasGaps`. */
export function noteGap(aws: Aws, seen: Block): Promise<Block> {
  return changeBlock(aws, seen, (block) => (block.hasGaps ? undefined : { ...block, hasGaps: true }))
}

/** Frees the first slot. `letterId` is its message's id if that has died, and so now blocks the rest. */
export async function dequeue(aws: Aws, seen: Block, letterId?: string): Promise<Block> {
  const first = seen.first + 1
  const block = await changeBlock(aws, seen, (current) =>
    current.first < first ? { ...current, first, letterId: current.letterId ?? letterId } : undefined,
  )
  if (first % PAGE_SIZE === 0) {
    // If this fails, a small row is left behind, and nothing else.
    await writePage(aws, block, pageOf(seen.first), { expiresAt: expiryAt(aws.host.now() + KEPT_AFTER_USE_MS) }).catch(
      () => {},
    )
  }
  return block
}

/** The ids of the waiting messages in order, from the first `maxPages` pages. */
export async function waitingIds(aws: Aws, block: Block, maxPages = Number.POSITIVE_INFINITY): Promise<string[]> {
  if (lengthOf(block) === 0) return []
  const firstPage = pageOf(block.first)
  const pagesInRows = pageOf(block.next - 1) - firstPage
  const ids = await readPages(aws, block, firstPage, Math.min(pagesInRows, maxPages))
  if (pagesInRows < maxPages) ids.push(...block.lastPage)
  return ids.slice(block.first % PAGE_SIZE)
}

async function readPages(aws: Aws, block: BlockKey, firstPage: number, length: number): Promise<string[]> {
  const keys = Array.from({ length }, (_, index) => pageKeyOf(block, firstPage + index))
  const items = new Map((await aws.table.getMany(keys)).map((item) => [item.pk, item]))
  return keys.flatMap((key): string[] => {
    const item = items.get(key)
    if (!item?.ids) throw new Error(`Row ${key}, which lists blocked messages, is missing.`)
    checkFormat(`Row ${key}`, item.format)
    return JSON.parse(String(item.ids))
  })
}

function pageOf(slot: number): number {
  return Math.floor(slot / PAGE_SIZE)
}

function pageKeyOf(block: BlockKey, page: number): string {
  return `${keyOf(block)}#${page}`
}

function writePage(aws: Aws, block: BlockKey, page: number, fields: Item): Promise<boolean> {
  return aws.table.put({ pk: pageKeyOf(block, page), format: FORMAT, ...fields })
}
