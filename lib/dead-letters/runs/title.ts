import { excerpt } from '../../message/text.ts'
import type { Where } from '../api/fields.ts'
import type { OperatorContext } from '../context.ts'
import { groupCounters } from '../counters/counters.ts'
import { counted } from '../wording.ts'
import { APPLIES_TO, type OrderRequest } from './order.ts'
import type { Order } from './stored-order.ts'

/** `open letters, consumer listing, class invalid, group "price.currency", with a patch`. */
export async function titleOf(
  context: OperatorContext,
  { action, ids, where, restOf }: OrderRequest,
  { body, patch, force, rewind, to }: Order,
): Promise<string> {
  const { status = APPLIES_TO[action][0], except, ...filters } = where ?? {}
  const letters = status === 'any' ? 'letters' : `${status} letters`
  const parts = [
    restOf
      ? `the rest of run ${restOf}`
      : ids
        ? `${counted(new Set(ids).size, 'letter')} by id`
        : where
          ? letters
          : `all ${letters}`,
    ...Object.entries(await withGroupNamed(context, filters)).map(
      ([name, value]) => value && `${name} ${quoted(value)}`,
    ),
    except && `except ${except.length} by id`,
    body !== undefined && 'with a new body',
    patch !== undefined && 'with a patch',
    force && 'by force',
    rewind && 'with a rewind',
    to && `to ${to}`,
  ]
  return parts.filter(Boolean).join(', ')
}

async function withGroupNamed(context: OperatorContext, where: Omit<Where, 'except'>) {
  const group = where.group && (await groupCounters.read(context, where.group))?.value
  return group ? { consumer: group.consumer, class: group.class, ...where, group: group.error } : where
}

function quoted(value: string): string {
  return /^[\w:-]{1,120}$/.test(value) ? value : JSON.stringify(excerpt(value, 120))
}
