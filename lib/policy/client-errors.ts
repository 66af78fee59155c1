import { type ErrorSource, field, header, text } from './inspect.ts'

// What clients say of a passing fault in words of their own, which show none of the general signs in signs.ts.

/** Where a client keeps an API's own word for an error that came with status 200, in a stream or with a 403. */
const REASON_AT = ['type', 'reason', 'errorCode', 'data.error', 'extensions.code']

/** For errors with no code at all. Each is tied to the start of the message, since the rest may quote users' text. */
const CONNECTION_LOST = [
  /^([\w ]+: ){0,2}fetch failed$/,
  /^Stream isn't writeable/, // ioredis
  /^Invalid JSON received from the Stripe API/,
  /^Unexpected error: http2 request did not get a response/, // the AWS SDK
]

export const CLIENT_ERRORS: ErrorSource[] = [
  {
    name: 'By the name of its class',
    // Some clients leave `name` as "Error", and Stripe's and Braintree's class is in `type`.
    codes: (error) => [text(error, 'name'), text(error, 'constructor.name'), text(error, 'type')],
    transient: [/(NoLivingConnections|MaxRetriesPerRequest|PineconeUnavailable|Authentication)(Error|Exception)$/i],
  },
  {
    name: 'By the reason that the API gives',
    codes: (error) => REASON_AT.map((path) => text(error, path)),
    transient: [
      ...['server_error', 'api_error', 'internal_error'], // OpenAI and Anthropic in a stream, and Slack
      ...['invalid_auth', 'token_expired', 'token_revoked'], // Slack's credentials
      ...['UNAUTHENTICATED', 'INVALID_SESSION_ID'], // GraphQL's and Salesforce's
      ...['TOO_MANY_PARTS', 'TABLE_IS_READ_ONLY'], // ClickHouse
    ],
  },
  {
    name: 'Firebase',
    codes: (error) => [text(error, 'code')],
    transient: [/^messaging\/(internal-error|quota-exceeded|message-rate-exceeded)$/],
  },
  {
    name: 'By its message',
    codes: (error) => [
      !saysMoreThanItsMessage(error) &&
        CONNECTION_LOST.some((pattern) => pattern.test(text(error, 'message'))) &&
        'CONNECTION_LOST',
    ],
    transient: ['CONNECTION_LOST'],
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
