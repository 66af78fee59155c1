import { Readable } from 'node:stream'
import { ACCOUNT, REGION } from './account.ts'
import { itemSize } from './dynalite.ts'

type Done = (error?: unknown, value?: unknown) => void
type Range = { gt?: string; gte?: string; lt?: string; lte?: string; reverse?: boolean; limit?: number }
type Description = { TableStatus: string; GlobalSecondaryIndexes?: { IndexStatus: string }[] }

const MAX_ITEM_BYTES = 409_600

const failure = (__type: string, message: string) => ({ statusCode: 400, body: { __type, message } })

/** dynalite locks each key. Every action here is synchronous, so the lock can be granted at once. */
const lock = (_key: string, run: (release: (done: Done) => Done) => void) => run((done) => done)

/** The rows of a table or an index, as JSON by dynalite's key. */
class Rows {
  readonly lock = lock
  readonly #rows = new Map<string, string>()
  /** Made when a range is first read. Most tables are only read by key. */
  #sorted?: string[]
  readonly #changing: (undo: () => void) => void

  constructor(changing: (undo: () => void) => void) {
    this.#changing = changing
  }

  get(key: string, done: Done): void {
    const row = this.#rows.get(key)
    done(null, row && JSON.parse(row))
  }

  put(key: string, value: unknown, done: Done): void {
    const row = JSON.stringify(value)
    const bytes = Buffer.byteLength(row)
    // dynalite has counted characters, where DynamoDB counts bytes.
    if (bytes > MAX_ITEM_BYTES && itemSize(value) + bytes - row.length > MAX_ITEM_BYTES) {
      done(failure('ValidationException', 'Item size has exceeded the maximum allowed size'))
      return
    }
    this.#change(key, row)
    done()
  }

  del(key: string, done: Done): void {
    this.#change(key, undefined)
    done()
  }

  createValueStream({ gt, gte = '', lt, lte, reverse, limit = -1 }: Range): Readable {
    this.#sorted ??= [...this.#rows.keys()].sort()
    let from = this.#placeOf(gt === undefined ? gte : `${gt}\0`)
    let to = this.#placeOf(lte === undefined ? (lt ?? '\uffff') : `${lte}\0`)
    if (limit >= 0 && reverse) from = Math.max(from, to - limit)
    else if (limit >= 0) to = Math.min(to, from + limit)
    const rows = this.#sorted.slice(from, to).map((key) => this.#rows.get(key))
    return Readable.from(parsed(reverse ? rows.reverse() : rows))
  }

  #change(key: string, row: string | undefined): void {
    const before = this.#rows.get(key)
    this.#changing(() => this.#change(key, before))
    if (row === undefined) this.#rows.delete(key)
    else this.#rows.set(key, row)
    if (row && !before) this.#sorted?.splice(this.#placeOf(key), 0, key)
    if (before && !row) this.#sorted?.splice(this.#placeOf(key), 1)
  }

  /** The number of keys before this one. */
  #placeOf(key: string): number {
    const keys = this.#sorted ?? []
    let [low, high] = [0, keys.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if ((keys[middle] ?? '') < key) low = middle + 1
      else high = middle
    }
    return low
  }
}

function* parsed(rows: (string | undefined)[]) {
  for (const row of rows) yield JSON.parse(row ?? '')
}

/**
 * Takes the place of dynalite's LevelDB, with the methods that its actions call. This one answers at once, so every
 * write is atomic, no timer decides the order of two requests, and a table is active as soon as it is created.
 */
export function store() {
  const tables = new Map<string, Description>()
  const rows = new Map<string, Map<string, Rows>>()
  const created = new WeakSet<Description>()
  let undoLog: (() => void)[] | undefined

  function rowsOf(table: string, index = ''): Rows {
    const ofTable = rows.get(table) ?? new Map<string, Rows>()
    const found = ofTable.get(index) ?? new Rows((undo) => undoLog?.push(undo))
    rows.set(table, ofTable.set(index, found))
    return found
  }

  return {
    options: { maxItemSize: MAX_ITEM_BYTES, createTableMs: 0 },
    tableDb: {
      lock,
      awsAccountId: ACCOUNT,
      awsRegion: REGION,
      get: (name: string, done: Done) => done(null, tables.get(name)),
      put(name: string, table: Description, done: Done) {
        // dynalite writes each description again from a timer, by which time the table may have been dropped.
        if (!created.has(table)) tables.set(name, table)
        created.add(table)
        table.TableStatus = 'ACTIVE'
        for (const index of table.GlobalSecondaryIndexes ?? []) index.IndexStatus = 'ACTIVE'
        done()
      },
    },
    getItemDb: (table: string) => rowsOf(table),
    getIndexDb: (_kind: string, table: string, index: string) => rowsOf(table, index),
    getTable(name: string, ...rest: [Done] | [boolean, Done]) {
      const done = rest.length === 1 ? rest[0] : rest[1]
      const message = `Requested resource not found: Table: ${name} not found`
      if (tables.has(name)) done(null, tables.get(name))
      else done(failure('ResourceNotFoundException', message))
    },

    tableNames: () => [...tables.keys()].sort(),
    drop(name: string): void {
      tables.delete(name)
      rows.delete(name)
    },
    /** Undoes what `write` changed if it throws, or if that is not to be kept. */
    atomically<Output>(write: () => Output, { keep = true } = {}): Output {
      const undos: (() => void)[] = []
      const outer = undoLog
      let kept = false
      undoLog = undos
      try {
        const output = write()
        kept = keep
        return output
      } finally {
        undoLog = undefined
        if (kept) outer?.push(...undos)
        else for (const undo of undos.reverse()) undo()
        undoLog = outer
      }
    },
  }
}
