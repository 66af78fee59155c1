import { once } from 'node:events'
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises'
import { connect } from 'node:net'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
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

function pathOf(env: Environment): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'reprieve', 'dev.json')
}

const read = (env: Environment) => readFile(pathOf(env), 'utf8').catch(() => '')

/** Tells `--local` where this `dev` listens. The returned function removes that, unless a later `dev` has replaced it. */
export async function announceDev(env: Environment, address: DevAddress): Promise<() => Promise<void>> {
  const path = pathOf(env)
  const text = JSON.stringify({ format: FORMAT, ...address })
  await mkdir(dirname(path), { recursive: true })
  await writeFile(path, text)
  return async () => {
    if ((await read(env)) === text) await rm(path, { force: true })
  }
}

export async function findDev(env: Environment): Promise<{ access: Access; functionName: string; title: string }> {
  const { format, port, region, functionName } = Object(parsed(await read(env)))
  // A `dev` that was killed leaves its address behind.
  if (format !== FORMAT || !(await isListening(port))) {
    throw new Error('--local needs "reprieve dev", which is not running. Start it in another terminal.')
  }
  const credentials = { accessKeyId: 'local', secretAccessKey: 'local' }
  return {
    access: { endpoint: `http://${LOOPBACK}:${port}`, region, credentials },
    functionName,
    title: 'Local AWS',
  }
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK)
  const accepted = await once(socket, 'connect').then(Boolean, () => false)
  socket.destroy()
  return accepted
}
