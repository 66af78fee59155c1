import type { Classification } from './classify.ts'
import { declaredClass } from './errors.ts'
import { chainOf, field, text } from './inspect.ts'
import { signOf } from './signs.ts'

/** In an error's name, class or code. 08… and 57P0… are PostgreSQL's. */
const CUT_OFF_NAMES = [
  /time_?d?_?out|deadline|abort(?!ed$)|cancell?ed(error)?$/i,
  /ECONN(RESET|ABORTED)|EPIPE|socket|^ERR_HTTP2_S|connection_?(lost|closed|error)|^(08\w{3}|57P0\d)$/i,
]
/** In its message. Some clients keep only the words of the error that they wrap, or not even those. */
const CUT_OFF_WORDS = [
  /timed out|timeout (of|error|exceeded|expired)|due to timeout|DEADLINE_EXCEEDED|^aborted$|been aborted/i,
  /ECONN(RESET|ABORTED)|hang up|connection (\w+ )?(terminated|lost|closed|reset|ended|dropped)/i,
  /fetch failed|^Unreachable hosts|did not get a response/,
]
/** The request was never sent. */
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT)$/
/** A gateway gave up on a server that may still have done the work. */
const GATEWAY_GAVE_UP = ['HTTP_502', 'HTTP_504']

/**
 * Whether a handler that threw this may have had its effect all the same, because it sent a request and never heard
 * the answer. An error that names its own class is taken at its word.
 */
export function leavesInDoubt(error: unknown, found: Classification): boolean {
  const chain = chainOf(error)
  const metLock = found.class === 'locked' && !found.guessed
  if (metLock || chain.some(declaredClass)) return false
  if (chain.some((link) => NEVER_CONNECTED.test(text(link, 'code')) || field(link, 'syscall') === 'connect'))
    return false
  return GATEWAY_GAVE_UP.includes(found.code ?? '') || chain.some(wasCutOff)
}

function wasCutOff(error: object): boolean {
  const names = ['name', 'constructor.name', 'code', 'type'].map((path) => text(error, path))
  const message = text(error, 'message').slice(0, 500)
  const sign = signOf(error)?.sign
  return (
    sign === 'TIMEOUT' ||
    sign === 'CONNECTION_LOST' ||
    CUT_OFF_NAMES.some((pattern) => names.some((name) => pattern.test(name))) ||
    CUT_OFF_WORDS.some((pattern) => pattern.test(message))
  )
}
