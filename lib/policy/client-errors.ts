import { type ErrorSource, field, header, text } from './inspect.ts'

// Rules of general shape, which also fit clients that nobody has listed. They come after the exact codes.

/** Where a client keeps an API's own word for an error that came with status 200, in a stream or with a 403. */
const REASON_AT = ['type', 'reason', 'data.error', 'extensions.code']

/**
 * For errors with no code at all. Each pattern is tied to the start of the message, since the rest may quote users'
 * text.
 */
const MESSAGES = {
  CONNECTION_LOST: [
    /^([\w ]+: ){0,2}(fetch failed$|socket hang up|(connect|read|write|getaddrinfo) E[A-Z_]+\b)/, // Node's, rewrapped
    /^(ECONN[A-Z]+|ETIMEDOUT|ENOTFOUND|EAI_AGAIN)$/, // Mailgun
    /^(Connection is closed|Stream isn't writeable|The client is (closed|offline)|Socket closed)/, // Redis, amqplib
    /^(Couldn't connect to server|Unreachable hosts|Invalid JSON received from the Stripe API)/, // MQTT, Algolia
    /^Unexpected error: http2 request did not get a response/, // the AWS SDK
  ],
  TIMEOUT: [
    /^(\w*Error: )?(Request|Command|Connection acquisition|Opening handshake has) timed out/i,
    /^(\w*Error: )?(The operation was aborted due to timeout|Timeout error\.|connack timeout)/,
  ],
}

export const CLIENT_ERRORS: ErrorSource[] = [
  {
    name: 'By the name of its class',
    // Some clients leave `name` as "Error", and Stripe's and Braintree's class is in `type`.
    codes: (error) => [text(error, 'name'), text(error, 'constructor.name'), text(error, 'type')],
    transient: [
      /(Timeout|TimedOut|Connection|ConnectionClosed|NoHostAvailable|NoLivingConnections)(Error|Exception)$/,
      /(RateLimit|RateLimited|TooManyRequests|Throttling|MaxRetriesPerRequest)(Error|Exception)$/i,
      // Not any "Unavailable": a team's ProductUnavailableError is a refusal.
      /(ServiceUnavailable|PineconeUnavailable|InternalServer)(Error|Exception)$/i,
      /AuthenticationError$/i,
    ],
  },
  {
    name: 'By the reason that the API gives',
    codes: (error) => REASON_AT.map((path) => text(error, path)),
    transient: [
      ...['server_error', 'api_error', 'overloaded_error', 'rate_limit_error'], // OpenAI and Anthropic, in a stream
      ...['ratelimited', 'service_unavailable', 'internal_error', 'request_timeout'], // Slack
      ...['invalid_auth', 'token_expired', 'token_revoked'], // Slack's credentials
      ...['rateLimitExceeded', 'userRateLimitExceeded'], // Google
      ...['THROTTLED', 'RATE_LIMITED', 'UNAUTHENTICATED'], // GraphQL
      ...['TOO_MANY_SIMULTANEOUS_QUERIES', 'TOO_MANY_PARTS', 'TIMEOUT_EXCEEDED', 'TABLE_IS_READ_ONLY'], // ClickHouse
    ],
  },
  {
    name: 'Firebase',
    codes: (error) => [text(error, 'code')],
    transient: [/^messaging\/(server-unavailable|internal-error|quota-exceeded|message-rate-exceeded)$/],
  },
  {
    name: 'By its message',
    codes(error) {
      if (saysMoreThanItsMessage(error)) return []
      const message = text(error, 'message')
      return Object.entries(MESSAGES).map(([code, patterns]) => patterns.some((each) => each.test(message)) && code)
    },
    transient: Object.keys(MESSAGES),
  },
]

/** It has a code, or it is fetch's and has a cause: fetch says "fetch failed" of a redirect loop or a bad URL too. */
function saysMoreThanItsMessage(error: object): boolean {
  const code = field(error, 'code')
  if (code && code !== 'N/A') return true
  return text(error, 'message') === 'fetch failed' && field(error, 'cause') !== undefined
}

/** The client or the server says that another try may succeed. */
export function isMarkedRetryable(error: object): boolean {
  return (
    ['retryable', 'retriable', 'isRetryable'].some((flag) => field(error, flag) === true) ||
    ['x-should-retry', 'stripe-should-retry'].some((name) => header(error, name) === 'true')
  )
}
