/** The commands that change the selected messages' status, and take no options of their own. */
import type { Where } from '../../operator/protocol.ts'
import type { Context } from '../context.ts'
import { UsageError } from '../exit.ts'
import { startRun } from '../follow.ts'
import { type ChangeFlags, confirmSelection, isBulk, selectionOf } from '../selection.ts'
import { connect } from '../target.ts'

/** `status` is the one that the action selects unless --status says otherwise. */
function command(action: 'discard' | 'restore' | 'retry' | 'give-up', verb: string, status: Where['status']) {
  return async (context: Context, flags: ChangeFlags, ids: string[]): Promise<number> => {
    const selection = selectionOf(ids, flags)
    if (action === 'discard' && flags.reason === undefined) {
      throw new UsageError('A discard needs a reason, for the history. Add --reason "…".')
    }
    const target = await connect(context, flags)
    const asks = isBulk(selection) && !flags.yes
    const asOf = asks ? await confirmSelection(context, target, verb, selection, status) : undefined
    return startRun(context, target, flags, { action, ...selection, asOf })
  }
}

export const discard = command('discard', 'Discard', 'open')
export const restore = command('restore', 'Restore', 'discarded')
export const retry = command('retry', 'Retry', 'retrying')
export const giveUp = command('give-up', 'Give up on', 'retrying')
