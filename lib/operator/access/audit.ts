import { writeLog } from '../../aws/logs.ts'
import type { Where } from '../api/fields.ts'
import type { OperatorContext } from '../context.ts'
import type { Caller } from './identity.ts'

interface Audited {
  action: string
  dryRun?: boolean
  id?: string
  ids?: string[]
  all?: true
  unattended?: boolean
  runId?: string
  consumer?: string
  where?: Where
}

const MAX_LOGGED_IDS = 100

/** Writes one line that says who asked for what. It has no payload or free text, so it names filters without their values. */
export function audit(context: OperatorContext, request: Audited, caller: Caller, refused?: string): void {
  const { action, dryRun, all, runId, unattended, where } = request
  const ids = request.id ? [request.id] : request.ids
  writeLog(context.host, refused || caller.unchecked ? 'warn' : 'info', {
    message: 'Operator request',
    principal: caller.principal ?? 'unverified',
    proofUnchecked: caller.unchecked,
    invoked: context.invokedArn,
    refused,
    action,
    dryRun,
    runId,
    unattended,
    all,
    ids: ids?.slice(0, MAX_LOGGED_IDS),
    idCount: ids?.length,
    consumer: request.consumer ?? where?.consumer,
    group: where?.group,
    filters: where && Object.keys(where),
  })
}
