import { AsyncLocalStorage } from 'node:async_hooks'
import { subscribe } from 'node:diagnostics_channel'
import type { HttpRequest, Serve } from './listen.ts'

/** One running instance of a function, as the server knows it. */
export interface Caller {
  name: string
  /** Its dummy access key, by which its requests are told from those of others. */
  accessKeyId: string
  /** Once the instance has ended, its requests have no effect. */
  signal: AbortSignal
  /** That of its current invocation. */
  traceHeader?: string
  /** The server that it belongs to. */
  serve: Serve
}

const SDK_CALL_ID = 'amz-sdk-invocation-id'

const running = new AsyncLocalStorage<Caller>()
const sdkCalls = new Map<unknown, Caller>()

// A handler's own SDK clients share this process's credentials, so their requests are traced by where they began.
subscribe('http.client.request.start', (message) => {
  const { request } = Object(message)
  const caller = running.getStore()
  const id = request.getHeader(SDK_CALL_ID)
  if (!caller || !id) return
  sdkCalls.set(id, caller)
  request.once('close', () => sdkCalls.delete(id))
})

export function runAs<Result>(caller: Caller, run: () => Result): Result {
  return running.run(caller, run)
}

/** The function in this process whose SDK client made the request, if one did. */
export function originOf({ headers }: HttpRequest): Caller | undefined {
  return sdkCalls.get(headers[SDK_CALL_ID])
}
