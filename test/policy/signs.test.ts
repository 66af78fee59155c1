// Errors of no listed client. They are made up, to show each general sign and each thing that only looks like one.
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { classify } from '../../lib/policy/classify.ts'
import { RejectedError } from '../../lib/policy/errors.ts'
import { leavesInDoubt } from '../../lib/policy/in-doubt.ts'

const errorOf = (given) => (typeof given === 'string' ? new Error(given) : Object.assign(new Error('failed'), given))
const classOf = (given) => classify(errorOf(given), 0).class
const isInDoubt = (given) => leavesInDoubt(errorOf(given), classify(errorOf(given), 0))

const CUT_OFF = [
  { code: 'ERR_QUERY_TIMEOUT' },
  { errorCode: 'deadline-exceeded' },
  { name: 'BrokerDisconnectedError' },
  { type: 'network_error' },
  { code: 504 },
  { errorCode: 'ERROR_HTTP_502' },
  { code: -185, message: 'Local: Timed out' },
  { innerError: { code: 'ECONNRESET' } },
  'Operation `orders.findOne()` buffering timed out after 10000ms',
  'Could not save the order: the connection was closed by the server',
  'Channel closed',
  'db.query timed out',
  'Could not publish: the AMQP channel was closed',
  'Call failed: java.net.SocketTimeoutException',
  'Call failed with REQUEST_TIMEOUT',
  { message: 'Request timed out', cause: new TypeError('terminated') },
  'write failed: broken pipe',
  'Upload failed with status code 504',
  'Bad Gateway',
  'Publish failed: ERR_SOCKET_CLOSED',
  'Lost the connection to the cache',
  { code: 7001, message: 'Could not finish the upload because the socket has been destroyed' },
]

const NOT_RUN = [
  { code: 'EBUSY', syscall: 'getaddrinfo', message: 'getaddrinfo EBUSY db.example.com' },
  { name: 'MongooseServerSelectionError', message: 'Could not connect to any servers in your MongoDB Atlas cluster' },
  { code: 'SERVER_BUSY' },
  { code: 'app/too-many-requests' },
  { code: 'API_LIMIT_REACHED', status: 400 },
  { httpStatus: 503 },
  'Unable to connect to the broker',
  'Unable to connect',
  'Failed to connect after 3 attempts',
  'Rate limit exceeded. You must wait a minute',
  'Something went wrong. Please try again later.',
  'The server is overloaded',
  'Deadlock detected',
  'Send failed: BrokerNotAvailable',
  "Couldn't acquire a database connection",
  'The pool is exhausted',
  'Invalid API key',
]

describe('a code or wording that speaks of a passing fault', () => {
  test.each(CUT_OFF)('%j is transient, and leaves the effect in doubt', (given) => {
    expect([classOf(given), isInDoubt(given)]).toEqual(['transient', true])
  })

  test.each(NOT_RUN)('%j is transient, and leaves no doubt', (given) => {
    expect([classOf(given), isInDoubt(given)]).toEqual(['transient', false])
  })

  test.each([{ code: 'LOCK_NOT_AVAILABLE' }, 'Failed to acquire the lock on orders', 'database is locked'])(
    '%j is locked',
    (given) => {
      expect([classOf(given), isInDoubt(given)]).toEqual(['locked', false])
    },
  )

  test('a guessed lock does not remove the doubt that a timeout leaves', () => {
    const lease = { name: 'LockTimeoutError' }
    expect([classOf(lease), isInDoubt(lease)]).toEqual(['locked', true])
    expect(isInDoubt({ code: 'ER_LOCK_WAIT_TIMEOUT' })).toBe(false)
  })

  test("the letter's code is the client's own, or else the sign, and never the wording", () => {
    const codeOf = (given) => classify(errorOf(given), 0).code
    expect(codeOf({ errorCode: 'SERVER_BUSY' })).toBe('SERVER_BUSY')
    expect(codeOf({ code: 'EBUSY', message: 'getaddrinfo EBUSY db.example.com' })).toBe('EBUSY')
    expect(codeOf('Request timed out for ann@example.com')).toBe('TIMEOUT')
  })
})

describe('what only looks like a passing fault is unknown', () => {
  test.each([
    'Credit limit exceeded',
    'Interest rate limit exceeded',
    'Daily withdrawal limit reached',
    'The account is locked',
    'Cannot lock a closed period',
    'Too many items in the basket',
    'The courier is busy',
    'The product is temporarily unavailable',
    'Service unavailable in this postcode',
    'The offer timed out',
    'The flight connection was missed',
    'Timeout must be a number',
    'Invalid status: request timed out',
    'No such article: Too many requests',
    "Cannot file the ticket 'connection lost'",
    'Order 503 has no lines',
    { name: 'AccountLockedError' },
    { name: 'CreditLimitExceededError' },
    { code: 'INVALID_TIMEOUT' },
    { code: 'CHECKOUT_SESSION_TIMEOUT' },
    { code: 'STORAGE_QUOTA_EXCEEDED' },
    { code: 'SEAT_UNAVAILABLE' },
    { code: 'EBUSY', syscall: 'rmdir', message: 'EBUSY: resource busy or locked, rmdir' },
    { status: 422, message: 'The note says that the request timed out' },
    'Your card was declined. Try again later.',
    'The client account is closed',
    'The store is closed',
    'The system closed the ticket',
    'Shipment lost in transport',
    'Cannot get node by id',
    'Cannot connect account to this user',
    'Cannot reset network settings',
    'The reservation timed out after 3 days',
    'Could not reach the customer',
    'The request was closed by its author',
    'The class is full',
    'The price lock has expired',
    'Card authentication failed',
    'Invalid token',
    'Unknown option connectionTimeout',
    'No page at https://example.com/help/connection-lost',
    'Connection failed: self-signed certificate',
    '500 items were left over',
    'REQUEST_TIMEOUT is not set',
    'connectTimeout is negative',
    'Could not parse DB_TIMEOUT',
    'Unknown event type: payment.timeout',
    'Unknown event type: TIMEOUT',
    'Nothing handles connection.closed',
    'Could not save order: timeout is not defined',
    'Unable to connect account: already linked to another user',
    'Could not connect wallet',
    'Sales channel closed',
    'The marketing channel is unavailable',
    { code: 'SQLITE_CONSTRAINT_NOTNULL', message: 'NOT NULL constraint failed: jobs.timeout' },
    { code: 'SQLITE_CONSTRAINT_CHECK', message: 'CHECK constraint failed: timeout' },
    { name: 'ConnectionConfigError' },
    { name: 'SessionTimeoutError' },
    { code: 'INVALID_ARGUMENT', message: 'Request timeout is negative' },
  ])('%j', (given) => {
    expect(classOf(given)).toBe('unknown')
  })

  test.each([TypeError, RangeError, SyntaxError, ReferenceError])("JavaScript's own %o, whatever it says", (Class) => {
    for (const message of ['Request timed out', 'socket hang up', 'Rate limit exceeded']) {
      expect(classify(new Class(message), 0).class).toBe('unknown')
    }
  })

  test("a wrapper that repeats the words of JavaScript's own error", () => {
    const cause = new ReferenceError('Cannot access timeout')
    expect(classOf({ message: `Could not save order: ${cause.message}`, cause })).toBe('unknown')
  })

  test('a schema error, whatever it says', () => {
    const { error } = z.string('Too many requests').safeParse(1)
    expect(classify(error, 0).class).toBe('unknown')
  })

  test("a team's own error is taken at its word, and gets no code from its wording", () => {
    expect(classify(new RejectedError('Rate limit exceeded'), 0)).toEqual({ class: 'rejected' })
  })
})

test.each([
  ['<faultcode>s:Client</faultcode>', { class: 'unknown', code: 'SOAP_Client' }],
  ['<env:Code><env:Value>env:Sender</env:Value></env:Code>', { class: 'unknown', code: 'SOAP_Sender' }],
  ['<faultcode>s:Server</faultcode>', { class: 'transient', code: 'HTTP_500' }],
])('a SOAP fault that an HTTP client has left as XML: %s', (fault, expected) => {
  const response = { status: 500, data: `<s:Envelope><s:Body><s:Fault>${fault}</s:Fault></s:Body></s:Envelope>` }
  expect(classify(errorOf({ response }), 0)).toEqual(expected)
})

test('a vast message is judged by its start', () => {
  expect(classOf(`${'a '.repeat(500_000)}request timed out`)).toBe('unknown')
  expect(classOf(`Request timed out ${'"'.repeat(1_000_000)}`)).toBe('transient')
})
