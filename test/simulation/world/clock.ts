import { setImmediate } from 'node:timers/promises'
import { Heap } from '../../../lib/local/aws/heap.ts'

/** Something that knows when it next has work, such as a queue's poller. */
interface Source {
  dueAt(): number
  fire(): unknown
}

const MAX_EVENTS = 200_000

export class Stuck extends Error {}

export type Clock = ReturnType<typeof createClock>

/** A virtual clock. It fires one event at a time and waits for the promises that it resolved, so a seed always repeats. */
export function createClock(start: number) {
  const events = new Heap<() => unknown>()
  const sources: Source[] = []
  let now = start
  let played = 0

  /** The clock stands still until what `event` returns has settled, so that must not wait for the clock. */
  function after(milliseconds: number, event: () => unknown): () => void {
    const unique = () => event()
    events.set(unique, now + Math.max(milliseconds, 0))
    return () => events.delete(unique)
  }

  const timers: Source = {
    dueAt: () => events.firstRank,
    fire() {
      const event = events.first
      events.delete(event)
      return event()
    },
  }
  sources.push(timers)

  /** Stops when `isDone`, or at `limit`. Says whether nothing is due any more. */
  async function run(limit: number, isDone = () => false): Promise<boolean> {
    for (;;) {
      await setImmediate()
      if (isDone()) return false
      if (++played > MAX_EVENTS) throw new Stuck(`The history is still going after ${MAX_EVENTS} events.`)
      const dues = sources.map((source) => source.dueAt())
      const dueAt = Math.min(...dues)
      if (dueAt === Number.POSITIVE_INFINITY) return true
      now = Math.max(now, Math.min(dueAt, limit))
      if (dueAt > limit) return false
      await sources[dues.indexOf(dueAt)].fire()
    }
  }

  return {
    now: () => now,
    after,
    run,
    sleep: (milliseconds: number) => new Promise<void>((resolve) => after(milliseconds, resolve)),
    follow: (source: Source) => void sources.push(source),

    /** Runs the clock for as long as the work takes. */
    async until<Result>(work: Promise<Result>): Promise<Result> {
      let done = false
      work.then(() => {
        done = true
      })
      await run(Number.POSITIVE_INFINITY, () => done)
      return work
    },
  }
}
