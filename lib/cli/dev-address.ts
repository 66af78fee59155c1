import { once } from 'node:events'
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { connect } from 'node:net'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { parsed } from '../message/json.ts'
import type { Environment } from '../settings.ts'
import type { Access } from './aws/clients.ts'

const FORMAT = 1
const LOOPBACK = '127.0.0.1'

interface DevAddress {
  port: number
  region: string
  functionName: string
}

function folderOf(env: Environment): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'reprieve', 'dev')
}

/** Tells `--local` where this `dev` listens. The returned function removes that. */
export async function announceDev(env: Environment, address: DevAddress): Promise<() => Promise<void>> {
  const path = join(folderOf(env), `${Date.now()}-${address.port}.json`)
  await mkdir(folderOf(env), { recursive: true })
  await writeFile(path, JSON.stringify({ format: FORMAT, ...address }))
  return () => rm(path, { force: true })
}

/** The latest that is still running. One that was killed leaves its address behind. */
export async function findDev(env: Environment): Promise<{ access: Access; functionName: string; title: string }> {
  const names = await readdir(folderOf(env)).catch(() => [])
  for (const name of names.sort().reverse()) {
    const text = await readFile(join(folderOf(env), name), 'utf8').catch(() => '')
    const { format, port, region, functionName } = Object(parsed(text))
    if (format !== FORMAT || !(await isListening(port))) continue
    const credentials = { accessKeyId: 'local', secretAccessKey: 'local' }
    return { access: { endpoint: `http://${LOOPBACK}:${port}`, region, credentials }, functionName, title: 'Local AWS' }
  }
  throw new Error('--local needs "reprieve dev", which is not running. Start it in another terminal.')
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK)
  const accepted = await once(socket, 'connect').then(Boolean, () => false)
  socket.destroy()
  return accepted
}
