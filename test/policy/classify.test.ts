import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { classify } from '../../lib/policy/classify.ts'
import { ConflictError, LockedError, RejectedError, ReprieveError, TransientError } from '../../lib/policy/errors.ts'

const NOW = Date.parse('2027-01-01T00:00:00Z')
const error = (fields, message = 'failed') => Object.assign(new Error(message), fields)
const classOf = (thrown) => classify(thrown, NOW).class
const wrapped = (cause, times = 1) => (times === 0 ? cause : wrapped(new Error('wrapper', { cause }), times - 1))

const mysql = (errno, code, sqlState = 'HY000') => error({ errno, code, sqlState })
const mssql = (number) => error({ name: 'RequestError', code: 'EREQUEST', number })
const mongo = (fields) => error({ name: 'MongoServerError', ...fields })
const sqlite = (errcode) => error({ code: 'ERR_SQLITE_ERROR', errcode })
const aws = (name, httpStatusCode = 400, fields = {}, message = undefined) =>
  error({ name, $fault: 'client', $metadata: { httpStatusCode }, ...fields }, message)
const cancelled = (Code) =>
  aws('TransactionCanceledException', 400, { CancellationReasons: [{ Code: 'None' }, { Code }] })
const dataApi = (message) => aws('DatabaseErrorException', 400, {}, message)
const prisma = (code, cause) => error({ code, meta: { driverAdapterError: error({ cause }) } })
const prisma6 = (code, message) => error({ code: 'P2010', meta: { code, message } })
const prismaUnknown = (message) => error({ name: 'PrismaClientUnknownRequestError' }, message)

describe('known errors', () => {
  test.each([
    ['a MySQL lock timeout', mysql(1205, 'ER_LOCK_WAIT_TIMEOUT'), 'locked', '1205'],
    ['a MySQL NOWAIT', mysql(3572, 'ER_LOCK_NOWAIT'), 'locked', '3572'],
    ['a MySQL deadlock', mysql(1213, 'ER_LOCK_DEADLOCK', '40001'), 'transient', '1213'],
    ['a MySQL replica', mysql(1290, 'ER_OPTION_PREVENTS_STATEMENT'), 'transient', '1290'],
    ['a lost MySQL connection', error({ code: 'PROTOCOL_CONNECTION_LOST' }), 'transient', 'PROTOCOL_CONNECTION_LOST'],
    ['a call on a closed MySQL connection', error({ fatal: true }), 'transient', 'fatal'],
    ['a SQL Server lock timeout', mssql(1222), 'locked', '1222'],
    ['a SQL Server deadlock', mssql(1205), 'transient', '1205'],
    [
      'a number nested by mssql',
      error({ code: 'EREQUEST', originalError: { info: { number: 1222 } } }),
      'locked',
      '1222',
    ],
    ['a SQL Server timeout', error({ name: 'RequestError', code: 'ETIMEOUT' }), 'transient', 'ETIMEOUT'],
    ['an Oracle NOWAIT', error({ errorNum: 54 }), 'locked', 'ORA-00054'],
    ['an Oracle deadlock', error({ errorNum: 60, code: 'ORA-00060' }), 'transient', 'ORA-00060'],
    ['a recoverable Oracle error', error({ isRecoverable: true }), 'transient', 'isRecoverable'],
    ['a busy SQLite file', error({ code: 'SQLITE_BUSY_RECOVERY' }), 'locked', 'SQLITE_BUSY_RECOVERY'],
    ['an old SQLite snapshot', error({ code: 'SQLITE_BUSY_SNAPSHOT' }), 'transient', 'SQLITE_BUSY_SNAPSHOT'],
    ['a busy node:sqlite file', sqlite(5), 'locked', '5'],
    ['an old node:sqlite snapshot', sqlite(517), 'transient', '517'],
    ['a MongoDB write conflict', mongo({ code: 112, errorLabels: ['TransientTransactionError'] }), 'locked', '112'],
    [
      'a MongoDB label',
      mongo({ errorLabels: ['TransientTransactionError'] }),
      'transient',
      'TransientTransactionError',
    ],
    ['a MongoDB outage', mongo({ name: 'MongoNetworkError' }), 'transient', 'MongoNetworkError'],
    ['an Aurora DSQL conflict', error({ code: '40001' }, 'change conflicts (OC000)'), 'transient', '40001'],
    ['a PostgreSQL connection exception', error({ code: '08006' }), 'transient', '08006'],
    ['a DynamoDB transaction conflict', cancelled('TransactionConflict'), 'locked', 'TransactionConflict'],
    ['a throttled DynamoDB transaction', cancelled('ThrottlingError'), 'transient', 'ThrottlingError'],
    ['an AWS throttle with status 400', aws('ThrottlingException'), 'transient', 'ThrottlingException'],
    ['an AWS 503', aws('ServiceUnavailable', 503), 'transient', 'HTTP_503'],
    ['what the AWS SDK marks retryable', aws('Novel', 400, { $retryable: {} }), 'transient', '$retryable'],
    [
      'an expired signature',
      aws('InvalidSignatureException', 400, {}, 'Signature expired: x'),
      'transient',
      'RequestExpired',
    ],
    ['a Data API lock', dataApi('ERROR: could not obtain lock; SQLState: 55P03'), 'locked', '55P03'],
    ['a Data API lock on MySQL', dataApi('Database error code: 1205. Message: Lock wait'), 'locked', '1205'],
    ['a resuming Aurora', aws('DatabaseResumingException'), 'transient', 'DatabaseResumingException'],
    ['a TypeORM lock', error({ driverError: error({ code: '55P03' }) }), 'locked', '55P03'],
    [
      'an optimistic lock',
      error({ name: 'SequelizeOptimisticLockError' }),
      'transient',
      'SequelizeOptimisticLockError',
    ],
    ['a Prisma deadlock', error({ code: 'P2034' }), 'transient', 'P2034'],
    ['a Prisma that cannot connect', error({ errorCode: 'P1001' }), 'transient', 'P1001'],
    ['a Prisma lock on PostgreSQL', prisma('P2039', { kind: 'postgres', originalCode: '55P03' }), 'locked', '55P03'],
    ['a Prisma 1205 on MySQL', prisma('P2010', { kind: 'mysql', originalCode: '1205' }), 'locked', '1205'],
    ['a Prisma 1205 on SQL Server', prisma('P2010', { kind: 'mssql', originalCode: '1205' }), 'transient', '1205'],
    ['a Prisma 6 raw lock', prisma6('55P03', 'could not obtain lock'), 'locked', '55P03'],
    ['a Prisma 6 raw 1205 on MySQL', prisma6('1205', 'Lock wait timeout exceeded'), 'locked', '1205'],
    [
      'a Prisma 6 raw 1205 on SQL Server',
      prisma6('1205', 'Transaction (Process ID 7) was deadlocked'),
      'transient',
      '1205',
    ],
    ['a Prisma 6 model lock', prismaUnknown('QueryError(PostgresError { code: "55P03", message: '), 'locked', '55P03'],
    ['a refused PostgreSQL password', error({ code: '28P01' }), 'transient', '28P01'],
    ['a refused MySQL password', mysql(1045, 'ER_ACCESS_DENIED_ERROR', '28000'), 'transient', '1045'],
    ['a role that AWS denies', aws('AccessDeniedException'), 'transient', 'AccessDeniedException'],
    ['an expired AWS token', aws('ExpiredTokenException'), 'transient', 'ExpiredTokenException'],
    ['a 429 from got', error({ response: { statusCode: 429 } }), 'transient', 'HTTP_429'],
  ])('%s', (_, thrown, failureClass, code) => {
    expect(classify(thrown, NOW)).toEqual({ class: failureClass, code })
    expect(classify(wrapped(thrown, 3), NOW)).toEqual({ class: failureClass, code })
  })
})

describe('what no retry is known to cure is unknown, and keeps its code', () => {
  test.each([
    ['a unique violation', error({ code: '23505' }), '23505'],
    ['a MySQL duplicate', mysql(1062, 'ER_DUP_ENTRY'), 'ER_DUP_ENTRY'],
    ['a missing MySQL database', error({ fatal: true, code: 'ER_BAD_DB_ERROR' }), 'ER_BAD_DB_ERROR'],
    ['a failed DynamoDB condition', aws('ConditionalCheckFailedException'), 'ConditionalCheckFailedException'],
    ['a transaction cancelled by a condition', cancelled('ConditionalCheckFailed'), 'TransactionCanceledException'],
    ['an HTTP 409', new Response(null, { status: 409 }), 'HTTP_409'],
    ['a ZodError', z.string().safeParse(1).error, undefined],
    ['a SyntaxError', new SyntaxError('Unexpected token'), undefined],
    ['an HTTP 403', new Response(null, { status: 403 }), 'HTTP_403'],
    ['a token in the payload that has expired', error({ name: 'TokenExpiredError' }), undefined],
    ['a name that only starts like a timeout', error({ name: 'TimeoutSettingMissingError' }), undefined],
    ['a product that is unavailable', error({ name: 'ProductUnavailableError' }), undefined],
    ['a message that quotes a timeout', new Error('Bad comment "Request timed out"'), undefined],
    ['a message that starts like a Redis code', new Error('READONLY is no valid role'), undefined],
    ['a flag that says not to retry', error({ retryable: false }), undefined],
    ['a number that is a gRPC status only by chance', error({ code: 14 }), undefined],
    ['a 1205 from no known driver', error({ errno: 1205, number: 1205, code: 1205 }), undefined],
    ['a DOMException whose number is a MongoDB code', new DOMException('', 'InvalidNodeTypeError'), undefined],
    ['an exit status', error({ status: 112 }), undefined],
    ['a message that only quotes a code', new Error('comment was "SQLState: 55P03"'), undefined],
    ['a row value that reads like a lost connection', error({ code: '23505' }, 'x - Connection terminated'), '23505'],
    ['a code that is free text', error({ code: 'no account for ann@example.com' }), undefined],
  ])('%s', (_, thrown, code) => {
    expect(classify(thrown, NOW)).toEqual({ class: 'unknown', code })
  })
})

describe('precedence', () => {
  test.each([
    [new RejectedError(), 'rejected'],
    [new ConflictError(), 'conflict'],
    [new LockedError(), 'locked'],
    [new TransientError(), 'transient'],
  ])('%s is found inside a wrapper that has a known code', (cause, failureClass) => {
    expect(classOf(error({ code: 'ETIMEDOUT', cause }))).toBe(failureClass)
  })

  test('the outermost declared error wins, and keeps the code of its cause', () => {
    const cause = new LockedError('inner', { cause: error({ code: '55P03' }), retryAfter: '1h' })
    expect(classify(new RejectedError('outer', { cause }), NOW)).toEqual({ class: 'rejected', code: '55P03' })
  })

  test('a lock is not hidden by the HTTP 500 that wraps it', () => {
    expect(classOf(error({ status: 500, cause: error({ code: '55P03' }) }))).toBe('locked')
  })

  test('the members of an AggregateError are searched', () => {
    const cause = new AggregateError([new Error('other'), error({ code: 'ECONNREFUSED' })])
    expect(classOf(new TypeError('fetch failed', { cause }))).toBe('transient')
  })

  test.each(['invalid', 'crashed'])('a handler cannot make a message %s', (failureClass) => {
    expect(classOf(new ReprieveError(failureClass, 'Rethrown', ''))).toBe('unknown')
  })
})

describe('Retry-After', () => {
  const waitFor = (value) =>
    classify(new Response(null, { status: 429, headers: { 'Retry-After': value } }), NOW).retryAfterMs

  test.each([
    ['120', 120_000],
    ['1.5', 1500],
    ['Fri, 01 Jan 2027 00:05:00 GMT', 300_000],
    ['Friday, 01-Jan-27 00:05:00 GMT', 300_000],
    ['Fri Jan  1 00:05:00 2027', 300_000],
    ['9'.repeat(400), 86_400_000],
    ['Thu, 31 Dec 2026 00:00:00 GMT', undefined],
    ['-2030', undefined],
    ['Soon', undefined],
    ['', undefined],
  ])('%s', (header, milliseconds) => {
    expect(waitFor(header)).toBe(milliseconds)
  })

  test('is read from plain headers, such as those of the AWS SDK', () => {
    expect(classify(aws('SlowDown', 503, { $response: { headers: { 'retry-after': '3' } } }), NOW).retryAfterMs).toBe(
      3000,
    )
  })

  test("a handler's own retryAfter comes before the header of its cause", () => {
    const cause = new Response(null, { status: 503, headers: { 'Retry-After': '7' } })
    expect(classify(new TransientError('', { cause, retryAfter: '2m' }), NOW).retryAfterMs).toBe(120_000)
    expect(classify(new TransientError('', { cause }), NOW).retryAfterMs).toBe(7000)
  })
})

describe('whatever is thrown gets an answer', () => {
  const refuse = () => {
    throw new Error('unreadable')
  }
  const revoked = Proxy.revocable({}, {})
  revoked.revoke()
  const cycle = new Error('cycle')
  cycle.cause = wrapped(cycle)
  const endless = () => new Proxy({}, { get: (_, name) => (name === 'length' ? Infinity : endless()) })

  test.each([
    ['null', () => null],
    ['undefined', () => undefined],
    ['a symbol', () => Symbol()],
    ['a revoked proxy', () => revoked.proxy],
    ['a proxy that throws', () => new Proxy({}, { get: refuse, getOwnPropertyDescriptor: refuse })],
    ['a cycle', () => cycle],
    ['headers that throw', () => ({ headers: { get: refuse } })],
    ['a header whose text is no text', () => ({ headers: { 'retry-after': { toString: () => ({ trim: Symbol }) } } })],
    ['a vast AggregateError', () => error({ errors: new Array(2 ** 31) })],
  ])('%s', (_, thrown) => {
    expect(classify(thrown(), NOW)).toEqual({ class: 'unknown' })
  })

  test('an error that makes up new causes for ever is read only so far', () => {
    expect(['unknown', 'transient']).toContain(classOf(endless()))
  })

  test('one unreadable property does not hide the others', () => {
    expect(classOf(Object.defineProperty(error({ code: '55P03' }), 'message', { get: refuse }))).toBe('locked')
  })

  test('causes are followed 16 deep', () => {
    expect([16, 17].map((depth) => classOf(wrapped(new LockedError(), depth)))).toEqual(['locked', 'unknown'])
  })

  test('any value in any of the places that are read', () => {
    const names = 'name code message cause errors errno errorNum status response headers retry-after meta kind length'
    const values = fc.anything({ key: fc.constantFrom(...names.split(' ')), withBigInt: true, withNullPrototype: true })
    const property = fc.property(values, (value) => {
      expect(['unknown', 'locked', 'transient']).toContain(classOf(value))
    })
    fc.assert(property, { seed: 1, numRuns: 500 })
  })
})
