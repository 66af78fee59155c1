import { refuseUnknownKeys } from '../spelling.ts'
import { type Kit, startCloud } from './cloud.ts'
import type { LocalConsumer } from './consumer-view.ts'
import {
  type ConsumerOptions,
  FUNCTION_SETTINGS,
  type FunctionSettings,
  KIT_SETTINGS,
  type KitSettings,
} from './options.ts'

export interface LocalOptions extends FunctionSettings, KitSettings {
  /** The consumer's name, in logs and letters. @default 'consumer' */
  name?: string
}

export interface Local extends Kit, LocalConsumer {}

/**
 * Starts one consumer and the replay function on a local AWS. Given a file in place of a function, it bundles that
 * file's `handler` and runs it in a process of its own.
 */
export async function startLocal(handler: ConsumerOptions['handler'], options: LocalOptions = {}): Promise<Local> {
  refuseUnknownKeys(options, [...FUNCTION_SETTINGS, 'name', ...KIT_SETTINGS], 'startLocal()')
  const only = (names: string[]) => Object.fromEntries(Object.entries(options).filter(([key]) => names.includes(key)))
  const consumer = { handler, ...only(FUNCTION_SETTINGS) }
  const cloud = await startCloud({ ...only(KIT_SETTINGS), consumers: { [options.name ?? 'consumer']: consumer } })
  const { consumers, watched, ...kit } = cloud
  return Object.assign(kit, ...Object.values(consumers))
}
