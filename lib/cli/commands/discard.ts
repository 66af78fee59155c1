import type { Context } from '../context.ts'
import { UsageError } from '../exit.ts'
import { startRun } from '../follow.ts'
import { type ChangeFlags, confirmSelection, isBulk, selectionOf } from '../selection.ts'
import { connect } from '../target.ts'

export async function discard(context: Context, flags: ChangeFlags, ids: string[]): Promise<number> {
  const { reason } = flags
  const selection = selectionOf(ids, flags)
  if (reason === undefined) throw new UsageError('A discard needs a reason, for the history. Add --reason "…".')
  const target = await connect(context, flags)
  const asOf =
    isBulk(selection) && !flags.yes ? await confirmSelection(context, target, 'Discard', selection) : undefined
  return startRun(context, target, flags, { action: 'discard', ...selection, asOf, reason })
}

export async function restore(context: Context, flags: ChangeFlags, ids: string[]): Promise<number> {
  const selection = selectionOf(ids, flags)
  const target = await connect(context, flags)
  const asks = isBulk(selection) && !flags.yes
  const asOf = asks ? await confirmSelection(context, target, 'Restore', selection, 'discarded') : undefined
  return startRun(context, target, flags, { action: 'restore', ...selection, asOf })
}
