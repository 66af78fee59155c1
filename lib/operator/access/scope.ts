/** IAM decides who may call each alias of this function. Here the alias decides what they may do, and to whom. */

import type { Item, Table } from '../../aws/dynamodb.ts'
import { parametersUnder } from '../../aws/ssm.ts'
import { SCOPE_ALIAS, type Scope, scopesPath } from '../../settings.ts'
import type { Effect } from '../api/fields.ts'
import type { Access } from '../api/status.ts'
import type { OperatorContext } from '../context.ts'
import { RequestError } from '../request-error.ts'

/** Nothing, if the caller may do everything. */
export async function scopeOf({ call, settings, invokedArn }: OperatorContext): Promise<Scope | undefined> {
  const alias = /:function:[^:]+:(.+)$/.exec(invokedArn)?.[1]
  if (!alias || !SCOPE_ALIAS.test(alias)) return undefined
  const scopes: Scope[] = (await parametersUnder(call, scopesPath(settings.registry))).map((json) => JSON.parse(json))
  const scope = scopes.find((each) => each.alias === alias)
  if (!scope)
    throw new RequestError(`The alias "${alias}" has no grant. Deploy the stack that grants it.`, 'NotAllowed')
  return scope
}

export function requireAllowed(scope: Scope | undefined, action: string, effect: Effect): void {
  if (scope && effect === 'maintains') {
    throw new RequestError(
      `"${action}" works on the whole deployment, and your grant covers only part of that.`,
      'NotAllowed',
    )
  }
  if (scope && scope.access !== 'operate' && effect === 'changes') {
    throw new RequestError(
      `Your grant only reads, so it does not allow "${action}". That needs grantOperate().`,
      'NotAllowed',
    )
  }
}

/**
 * A context in which only these consumers exist. Its table has no rows of the others, so an action cannot reach
 * them by any id, even if it never thinks of scopes.
 */
export function confinedTo(context: OperatorContext, names: string[] | undefined): OperatorContext {
  if (!names) return context
  return {
    ...context,
    confined: { to: names, whole: unconfined(context) },
    consumers: context.consumers.filter(({ name }) => names.includes(name)),
    removed: context.removed.filter((name) => names.includes(name)),
    table: confinedTable(context.table, names),
  }
}

export function accessOf({ readOnly, confined }: OperatorContext): Access {
  return { operate: !readOnly, consumers: confined?.to }
}

export function unconfined(context: OperatorContext): OperatorContext {
  return context.confined?.whole ?? context
}

/** Whether something that concerns these consumers, or all if none are given, is wholly within the context. */
export function covers({ confined }: OperatorContext, consumers: string[] | undefined): boolean {
  return !confined || (consumers?.every((name) => confined.to.includes(name)) ?? false)
}

function confinedTable(table: Table, names: string[]): Table {
  function isVisible(item: Item): boolean {
    const owner = ownerOf(item)
    return owner === undefined || names.includes(owner)
  }
  return {
    ...table,
    get: (pk) => table.get(pk).then((item) => (item && isVisible(item) ? item : undefined)),
    getMany: async (pks) => (await table.getMany(pks)).filter(isVisible),
    query: (query) => table.query(query).then((page) => ({ ...page, items: page.items.filter(isVisible) })),
  }
}

/** A consumer's rows have keys that start with its name. The replay function's own, such as a group's, name it inside. */
function ownerOf({ pk, value }: Item): string | undefined {
  const [prefix = ''] = String(pk).split('#')
  return prefix.startsWith(':') ? JSON.parse(String(value ?? '{}')).consumer : prefix
}
