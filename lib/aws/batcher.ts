interface Pending<Entry> {
  entry: Entry
  size: number
  resolve(): void
  reject(error: unknown): void
}

export interface Limits {
  entries: number
  bytes: number
  /** Requests in flight at once. */
  requests: number
}

/**
 * Turns single entries into batch requests, with no timer. An entry goes at once if no request is in flight or its
 * batch is full, and otherwise when a request returns. `send` returns each entry's error, or undefined.
 */
export function batcher<Entry>(limits: Limits, send: (entries: Entry[]) => Promise<(Error | undefined)[]>) {
  const pending: Pending<Entry>[] = []
  let inFlight = 0

  function nextBatch(): Pending<Entry>[] {
    let bytes = 0
    const overflow = pending.slice(0, limits.entries).findIndex(({ size }) => {
      bytes += size
      return bytes > limits.bytes
    })
    return pending.splice(0, overflow === -1 ? limits.entries : Math.max(overflow, 1))
  }

  async function sendBatch(batch: Pending<Entry>[]): Promise<void> {
    inFlight++
    const errors = await send(batch.map(({ entry }) => entry)).catch((error) => batch.map(() => error))
    inFlight--
    for (const [index, { resolve, reject }] of batch.entries()) {
      if (errors[index]) reject(errors[index])
      else resolve()
    }
    flush()
  }

  function flush(): void {
    while (pending.length > 0 && (inFlight === 0 || (pending.length >= limits.entries && inFlight < limits.requests))) {
      void sendBatch(nextBatch())
    }
  }

  return (entry: Entry, size = 0) =>
    new Promise<void>((resolve, reject) => {
      pending.push({ entry, size, resolve, reject })
      // Entries submitted in the same tick share a request.
      queueMicrotask(flush)
    })
}
