import { DAY, SECOND } from '../settings.ts'
import { type ErrorSource, field, hasHeaders, header, items, text } from './inspect.ts'

/** On a fetch Response and most clients' errors; on those of axios, got and ky; on those of the AWS SDK; on others. */
const STATUS_AT = [
  ...['status', 'statusCode'],
  ...['response.status', 'response.statusCode'],
  '$metadata.httpStatusCode',
  ...['httpStatus', 'httpStatusCode', 'status_code'],
]

/** SendGrid, Shopify, Cosmos DB and clients generated from OpenAPI call it a code. So do many who mean no status. */
const STATUS_AS_CODE_AT = ['code', 'response.code']

/** Such as `HTTP_404`. A child process has a `status` too, but one below 256. */
export function httpStatusOf(error: object): string | undefined {
  const paths = hasHeaders(error) ? [...STATUS_AT, ...STATUS_AS_CODE_AT] : STATUS_AT
  const status = paths.map((path) => field(error, path)).find((value) => typeof value === 'number')
  if (status !== undefined && status >= 300 && status < 600) return `HTTP_${status}`
  // jsforce keeps it only in its code.
  return /^ERROR_(HTTP_\d{3})$/.exec(text(error, 'errorCode'))?.[1]
}

/** Where a SOAP client keeps the code of a SOAP 1.1 or 1.2 fault, and where an HTTP client keeps the XML. */
const FAULT_CODE_AT = ['faultcode', 'faultcode.$value', 'Code.Value']
const XML_AT = ['response.data', 'response.body']

/** Such as `SOAP_Client`, for a fault that blames the request. SOAP sends it with status 500, like any other. */
export function soapRefusalOf(error: object): string | undefined {
  const codes = [
    ...FAULT_CODE_AT.map((path) => text(error, `root.Envelope.Body.Fault.${path}`)),
    ...XML_AT.map(
      (path) => /Fault\b.*?(?:faultcode|Value)\b[^>]*>\s*([^<]*)/s.exec(text(error, path).slice(0, 2000))?.[1],
    ),
  ]
  const [blamed] = codes.flatMap(
    (code = '') => /^(?:[\w-]+:)?(Client|Sender|VersionMismatch|MustUnderstand)\b/.exec(code)?.[1] ?? [],
  )
  return blamed && `SOAP_${blamed}`
}

/** Where an API says which of its errors this is: on its SDK's error, or in the body that axios or got has parsed. */
const API_CODE_AT = ['code', 'error.error.type', 'response.data.error.code', 'response.data.code', 'body.error.type']

/** Words, or a short number. Anything else may be an id or an address. `ERR_…` is the HTTP client's own. */
const API_CODE = /^(?!ERR_)([a-z_.-]{3,48}|\d{4,6})$/i

/** Such as `insufficient_quota`, which tells one 429 from another. */
export function apiCodeOf(error: object): string | undefined {
  const codes = API_CODE_AT.map((path) => field(error, path))
  return codes
    .flatMap((code) => (typeof code === 'string' || typeof code === 'number' ? `${code}` : []))
    .find((code) => API_CODE.test(code))
}

/** Such as `channel_not_found`. Slack gives every refusal the same `code`. */
export function slackCodeOf(error: object): string | undefined {
  return field(error, 'code') === 'slack_webapi_platform_error' ? text(error, 'data.error') : undefined
}

/** Such as `SMTP_550`, from nodemailer. */
export function smtpStatusOf(error: object): string | undefined {
  const status = field(error, 'responseCode')
  return typeof status === 'number' && text(error, 'code').startsWith('E') ? `SMTP_${status}` : undefined
}

/** Such as `GRPC_14`, from Connect, or from grpc-js and so from Google Cloud's clients. */
export function grpcStatusOf(error: object): string | undefined {
  const status = field(error, 'code')
  const isGrpc = field(error, 'details') !== undefined && field(error, 'metadata') !== undefined
  return isGrpc && typeof status === 'number' ? `GRPC_${status}` : undefined
}

/** grpc-js reports these faults of the message itself as INTERNAL and RESOURCE_EXHAUSTED. */
const GRPC_BAD_MESSAGE = /^Request message serialization failure|^[\w: ]{1,40} larger than max/

export const NETWORK_ERRORS: ErrorSource[] = [
  {
    name: 'AWS SDK',
    codes: (error) => [
      text(error, 'name'),
      ...items(error, 'CancellationReasons').map((reason) => text(reason, 'Code')),
      text(error, 'message').startsWith('Signature expired') && 'RequestExpired',
    ],
    locked: ['TransactionConflictException', 'TransactionConflict', 'ReplicatedWriteConflictException'],
    transient: [
      // Throttles have status 400.
      ...['Throttling', 'ThrottlingException', 'ThrottlingError', 'ThrottledException', 'EC2ThrottledException'],
      ...['RequestThrottled', 'RequestThrottledException', 'TooManyRequestsException', 'SlowDown'],
      ...['ProvisionedThroughputExceededException', 'ProvisionedThroughputExceeded'],
      ...['RequestLimitExceeded', 'LimitExceededException', 'BandwidthLimitExceeded'],
      ...['PriorRequestNotComplete', 'TransactionInProgressException'],
      ...['RequestTimeout', 'RequestTimeoutException', 'RequestExpired', 'RequestTimeTooSkewed'],
      // The RDS Data API
      ...['StatementTimeoutException', 'TransactionNotFoundException'],
      ...['DatabaseResumingException', 'DatabaseUnavailableException'],
      'ModelStreamErrorException', // Bedrock
      // The function's own credentials
      ...['AccessDeniedException', 'ExpiredToken', 'ExpiredTokenException', 'CredentialsProviderError'],
      ...['UnrecognizedClientException', 'InvalidClientTokenId', 'InvalidAccessKeyId'],
    ],
  },
  {
    name: 'HTTP',
    codes(error) {
      const status = httpStatusOf(error)
      if (status === 'HTTP_500' && soapRefusalOf(error)) return []
      return [status, status === 'HTTP_403' && isRateLimited(error) && 'RATE_LIMITED']
    },
    locked: ['HTTP_423'],
    transient: ['HTTP_401', 'HTTP_408', 'HTTP_429', /^HTTP_5\d\d$/, 'RATE_LIMITED'],
  },
  {
    name: 'gRPC',
    codes: (error) => (GRPC_BAD_MESSAGE.test(text(error, 'details')) ? [] : [grpcStatusOf(error)]),
    // Deadline exceeded, resource exhausted, aborted, internal, unavailable, unauthenticated
    transient: ['GRPC_4', 'GRPC_8', 'GRPC_10', 'GRPC_13', 'GRPC_14', 'GRPC_16'],
  },
  {
    name: 'SMTP',
    codes: (error) => [smtpStatusOf(error) ?? text(error, 'code')],
    transient: [/^SMTP_4\d\d$/, 'SMTP_535', 'ECONNECTION', 'EDNS'], // 535: the password is refused
  },
  {
    name: 'NATS',
    codes: (error) => [text(error, 'name') === 'NatsError' && text(error, 'code')],
    transient: ['TIMEOUT', 'DISCONNECT', 'CONNECTION_CLOSED', '503'], // 503: nobody is listening
  },
  {
    name: 'AWS SDK, by its own mark',
    codes: (error) => [
      field(error, '$retryable') && '$retryable',
      field(error, '$fault') === 'server' && '$fault.server',
    ],
    transient: ['$retryable', '$fault.server'],
  },
  {
    name: 'Node, fetch, axios',
    codes: (error) => [
      text(error, 'code'),
      text(error, 'name'),
      // axios reports every aborted signal as a cancellation, AbortSignal.timeout() included.
      field(error, 'code') === 'ERR_CANCELED' && text(error, 'config.signal.reason.name'),
      // It gives a connection lost in mid-body the same code as a response that is too big.
      field(error, 'code') === 'ERR_BAD_RESPONSE' && text(error, 'message').endsWith('aborted') && 'ECONNRESET',
    ],
    transient: [
      ...['ECONNRESET', 'ECONNREFUSED', 'ECONNABORTED', 'EPIPE', 'ETIMEDOUT', 'EHOSTUNREACH', 'ENETUNREACH'],
      ...['ENOTFOUND', 'EAI_AGAIN', 'ENETDOWN', 'EHOSTDOWN'],
      ...['EMFILE', 'EADDRNOTAVAIL'], // out of sockets or ports
      'CERT_HAS_EXPIRED', // like refused credentials, it hits every message until someone renews it
      ...['ERR_HTTP2_GOAWAY_SESSION', 'ERR_HTTP2_SESSION_ERROR', 'ERR_HTTP2_STREAM_ERROR', 'UND_ERR_INFO'],
      ...['UND_ERR_SOCKET', 'UND_ERR_CONNECT_TIMEOUT', 'UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT'],
      'TimeoutError',
      'AbortError', // by the handler's own timer, or a client's
    ],
  },
]

/** A server's mistake must not delay a message for weeks. */
const MAX_RETRY_AFTER_MS = DAY

/** A reset time above this is a Unix time, and one below it is a number of seconds. */
const UNIX_TIME_FROM = 1e9

/** How long a response asked us to wait, if it did. */
export function retryAfterOf(error: object, now: number): number | undefined {
  const waits = [
    Number(header(error, 'retry-after-ms')),
    millisecondsUntil(header(error, 'retry-after'), now),
    numberAt(error, 'retryAfterInMs'),
    numberAt(error, 'retryAfter') * SECOND,
    numberAt(error, 'response.retryAfter') * SECOND,
    untilQuotaResets(error, now),
  ]
  const wait = waits.find((milliseconds) => milliseconds > 0)
  return wait && Math.min(Math.ceil(wait), MAX_RETRY_AFTER_MS)
}

/** GitHub answers 403, not 429, to a caller that is over its rate limit. */
function isRateLimited(error: object): boolean {
  return header(error, 'retry-after') !== '' || isQuotaSpent(error)
}

function numberAt(error: object, path: string): number {
  const value = field(error, path)
  return typeof value === 'number' ? value : 0
}

function isQuotaSpent(error: object): boolean {
  return header(error, 'x-ratelimit-remaining') === '0'
}

function untilQuotaResets(error: object, now: number): number {
  const reset = isQuotaSpent(error) ? Number(header(error, 'x-ratelimit-reset')) : 0
  return reset * SECOND - (reset > UNIX_TIME_FROM ? now : 0)
}

function millisecondsUntil(retryAfter: string, now: number): number {
  if (/^\d+(\.\d+)?$/.test(retryAfter)) return Number(retryAfter) * SECOND
  // Date.parse finds a date in almost anything, and reads one without a zone (asctime) as local time.
  if (!/^[A-Z][a-z]{2}/.test(retryAfter)) return Number.NaN
  return Date.parse(retryAfter.endsWith('GMT') ? retryAfter : `${retryAfter} GMT`) - now
}
