import type { PauseAnswer, Signature } from '../../operator/protocol.ts'
import type { Context, TargetFlags } from '../context.ts'
import { EXIT } from '../exit.ts'
import { signatureOf } from '../selection.ts'
import { connect } from '../target.ts'

type Flags = TargetFlags & Signature

export async function pause(context: Context, flags: Flags & { for: string }, consumer: string): Promise<number> {
  const { operate } = await connect(context, flags)
  return print(context, flags, await operate({ action: 'pause', consumer, for: flags.for, ...signatureOf(flags) }))
}

export async function unpause(context: Context, flags: Flags, consumer: string): Promise<number> {
  const { operate } = await connect(context, flags)
  return print(context, flags, await operate({ action: 'unpause', consumer, ...signatureOf(flags) }))
}

function print({ terminal }: Context, { json }: Flags, answer: PauseAnswer): number {
  if (json) terminal.json(answer)
  else terminal.print([answer.summary])
  return EXIT.ok
}
