import type { Environment } from '../settings.ts'
import { ServiceError } from './aws/service-error.ts'
import { keepQueueUrlsLocal, localEnvironment, withoutAws } from './environment.ts'
import { originOf } from './http/callers.ts'
import { rpc } from './http/json-protocols.ts'
import { listen, type Serve } from './http/listen.ts'

const kits: { serve: Serve; env: Environment }[] = []
const originals = new Map<string, string | undefined>()
let sharedEndpoint: Promise<string> | undefined
let releaseQueueUrls = () => {}

/**
 * An SDK client keeps the first endpoint that it finds, and a handler's clients outlive each test's kit. So process.env
 * names one endpoint for the life of the process. It passes each request to the kit whose handler made it, or else to
 * the newest.
 */
async function startSharedEndpoint(): Promise<string> {
  const { endpoint, server } = await listen(async (httpRequest) => {
    const kit = originOf(httpRequest) ?? kits.at(-1)
    return kit ? kit.serve(httpRequest) : rpc.refuse(new ServiceError('NoLocalAws', 'The test kit has stopped.'))
  })
  server.unref().on('connection', (socket) => socket.unref())
  return endpoint
}

/** Sends this process's default-configured SDK clients to a kit, and sets `env`, until the returned function is called. */
export async function redirectOwnClients(serve: Serve, env: Environment): Promise<() => void> {
  sharedEndpoint ??= startSharedEndpoint()
  const endpoint = await sharedEndpoint
  const kit = { serve, env: { ...withoutAws(process.env), ...localEnvironment(endpoint), ...env } }
  if (kits.push(kit) === 1) releaseQueueUrls = keepQueueUrlsLocal(endpoint)
  setVariables(kit.env)

  return () => {
    kits.splice(kits.indexOf(kit), 1)
    if (kits.length === 0) releaseQueueUrls()
    for (const [name, value] of originals) assign(name, value)
    originals.clear()
    for (const other of kits) setVariables(other.env)
  }
}

/** They are put back when a kit stops. */
export function setVariables(env: Environment): void {
  for (const [name, value] of Object.entries(env)) {
    if (!originals.has(name)) originals.set(name, process.env[name])
    assign(name, value)
  }
}

function assign(name: string, value: string | undefined): void {
  if (value === undefined) delete process.env[name]
  else process.env[name] = value
}
