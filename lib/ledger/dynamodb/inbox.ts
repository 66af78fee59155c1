import type { Aws } from '../../aws/connect.ts'
import type { Item } from '../../aws/dynamodb.ts'
import { AwsError } from '../../aws/transport.ts'
import { ReprieveError } from '../../policy/errors.ts'
import { type Claim, type ClaimContext, type ClaimRequest, type Ledger, NotCommitted, type Refusal } from '../ledger.ts'
import { dynamoLedger, type Rows, releaseLeases, rowsOf, takeLeases } from './leases.ts'
import { type DynamoTransaction, openTransaction } from './transaction.ts'

type Added = ReturnType<ReturnType<typeof openTransaction>['close']>

/**
 * A ledger for a handler whose effects are DynamoDB writes. It adds them to `tx`, and they commit in one transaction
 * with the key and the version, so they happen exactly once.
 */
export function dynamoInbox(): Ledger<DynamoTransaction> {
  return { atomic: true, claim, peek: dynamoLedger.peek }
}

/**
 * A claim only reads, and the transaction's conditions settle any race. A handler that is not repeatable must not even
 * start twice, so it takes the default ledger's leases.
 */
async function claim(request: ClaimRequest, context: ClaimContext): Promise<Claim<DynamoTransaction> | Refusal> {
  const { aws } = context
  const rows = rowsOf(request, context)
  const isLeased = request.ticket !== undefined
  const refusal = isLeased ? await takeLeases(rows, request) : await check(aws, rows)
  if (refusal) return refusal
  const { tx, close } = openTransaction()
  let rolledBack = false
  return {
    tx,
    finish: () => commit(aws, rows, rolledBack ? [] : close()),
    async rollBack() {
      rolledBack = true
      close()
    },
    async release({ inDoubt }) {
      close()
      if (isLeased) await releaseLeases(rows, inDoubt)
    },
    abandon: close,
  }
}

async function check(aws: Aws, { key, subject }: Rows): Promise<Refusal | undefined> {
  if (subject && !(await subject.rewind())) return { refused: 'busy' }
  const [keyItem, subjectItem] = await Promise.all([read(aws, key.pk), subject && read(aws, subject.pk)])
  return key.check(keyItem) ?? (await subject?.check(subjectItem))
}

async function commit(aws: Aws, { key, subject }: Rows, added: Added): Promise<void> {
  const ours = [key.commitAction(), ...(subject ? [subject.commitAction()] : [])]
  try {
    await aws.table.transact([...ours, ...added])
  } catch (error) {
    if (!(error instanceof AwsError)) throw error
    const failure = failureOf(error, ours.length, added)
    // If the answer to one try was lost, the next fails on the key that the first has written.
    if (failure instanceof NotCommitted && (await key.isFinishedByUs().catch(() => false))) return
    throw failure
  }
}

/** The first `ours` actions of the transaction are the ledger's, and their failures are not the message's. */
function failureOf(error: AwsError, ours: number, added: Added): Error {
  const codes = error.cancellationCodes
  if (!codes) return error.retryable ? new NotCommitted(error) : plain(error)
  const ourCodes = codes.slice(0, ours).filter((code) => code !== 'None')
  if (ourCodes.some((code) => /^(ConditionalCheckFailed|TransactionConflict)$/.test(code))) return new NotCommitted()
  if (ourCodes.length > 0) return new NotCommitted(error)

  const failed = codes.indexOf('ConditionalCheckFailed', ours) - ours
  const [kind, action] = Object.entries(added[failed] ?? {})[0] ?? []
  if (!action) return Object.assign(plain(error), { CancellationReasons: codes.map((Code) => ({ Code })) })
  const message = `The condition of item ${failed + 1} of tx failed (${kind} on ${action.TableName}), so nothing was written.`
  return new ReprieveError('conflict', 'ConditionFailed', message)
}

/** As the team's own client would have thrown it: classified, and with its text kept out of the logs. */
function plain({ name, message }: AwsError): Error {
  return Object.assign(new Error(message), { name })
}

const nextReads = new WeakMap<Aws, { keys: string[]; items: Promise<Map<unknown, Item>> }>()

/** It waits a moment, so that the messages of one batch share a request. */
async function read(aws: Aws, pk: string): Promise<Item | undefined> {
  async function send(keys: string[]) {
    await aws.host.sleep(0)
    nextReads.delete(aws)
    return new Map((await aws.table.getMany(keys)).map((item) => [item.pk, item]))
  }
  const keys: string[] = []
  const next = nextReads.get(aws) ?? { keys, items: send(keys) }
  nextReads.set(aws, next)
  next.keys.push(pk)
  return (await next.items).get(pk)
}
