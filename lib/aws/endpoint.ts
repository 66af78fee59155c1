import type { Agent } from 'node:http'
import type { Environment } from '../settings.ts'

/** The partitions that are not under amazonaws.com, by how their regions' names start. */
const DNS_SUFFIXES = [
  ['cn-', 'amazonaws.com.cn'],
  ['eusc-', 'amazonaws.eu'],
  ['us-iso-', 'c2s.ic.gov'],
  ['us-isob-', 'sc2s.sgov.gov'],
  ['us-isof-', 'csp.hci.ic.gov'],
  ['eu-isoe-', 'cloud.adc-e.uk'],
] as const

export function hostnameOf(service: string, region: string | undefined): string {
  const suffix = DNS_SUFFIXES.find(([prefix]) => region?.startsWith(prefix))?.[1] ?? 'amazonaws.com'
  return `${service}.${region}.${suffix}`
}

export type Endpoint = ReturnType<typeof endpointOf>

/** Where one service is, what to sign with, and the pool of connections to it. It reads the AWS SDK's variables. */
export function endpointOf(env: Environment, service: string) {
  const region = env.AWS_REGION
  const override = env[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] ?? env.AWS_ENDPOINT_URL
  const url = new URL(override ?? `https://${hostnameOf(service, region)}`)
  // For a team that bundles its own function: from Node 22, an import of node:http loads the whole of undici.
  const client =
    url.protocol === 'http:' ? process.getBuiltinModule('node:http') : process.getBuiltinModule('node:https')
  const credentials = {
    accessKeyId: env.AWS_ACCESS_KEY_ID ?? '',
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY ?? '',
    sessionToken: env.AWS_SESSION_TOKEN,
  }
  return { service, region, override, url, client, credentials, agent: new client.Agent({ keepAlive: true }) }
}

/**
 * The host and path of a request. On AWS a bucket is named in the host, since path-style addresses are to be
 * discontinued. An emulator has no such hosts, and S3's certificate does not cover a name with a dot.
 */
export function addressOf({ url, override }: Endpoint, { bucket, path }: { bucket?: string; path: string }) {
  const { host, hostname } = url
  if (!bucket) return { host, hostname, path }
  if (override || bucket.includes('.')) return { host, hostname, path: `/${bucket}${path.replace(/^\/\?/, '?')}` }
  return { host: `${bucket}.${host}`, hostname: `${bucket}.${hostname}`, path }
}

/**
 * A frozen function cannot notice that its connections were reset. When one turns out dead, the other idle ones
 * probably are too, and each would use up a try.
 */
export function closeIdleSockets(agent: Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy()
}
