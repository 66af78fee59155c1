import { once } from 'node:events'
import type { Environment } from '../settings.ts'
import type { Scenario } from './dev-cloud.ts'
import type { Terminal } from './terminal.ts'

/** What every command is given. */
export interface Context {
  terminal: Terminal
  env: Environment
  cwd: string
  /** From this call on, Ctrl-C aborts the signal instead of ending the process. A second Ctrl-C still ends it. */
  catchInterrupt(): AbortSignal
  demo(): Promise<Scenario>
}

export interface JsonFlag {
  json?: boolean
}

/** These say where on AWS the replay function is. */
export const AWS_FLAGS = ['profile', 'region', 'stack', 'function'] as const

/** Which replay function to call. */
export interface TargetFlags extends JsonFlag, Partial<Record<(typeof AWS_FLAGS)[number], string>> {
  local?: boolean
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort')
}
