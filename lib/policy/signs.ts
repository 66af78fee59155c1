// General signs of a passing fault, for clients that no table lists. A wrong guess retries a hopeless message for
// hours, so a sign names the machinery: "rate limit" and not "limit", "row locked" and not "locked".
import { declaredClass } from './errors.ts'
import { field, text } from './inspect.ts'

/**
 * `label` is tried on a name or a code, spelt as lower-case words. `wording` is tried on the message.
 * The first sign that fits counts, so a lock timeout is a lock.
 */
const SIGNS = {
  LOCK: {
    label: [
      /\b(unable|failed|cannot) (to )?((acquire|obtain|get) )?lock\b|\b(row|table|database|resource) (is )?locked$/,
      /\block (wait )?(timeout|timed out|not (available|acquired|granted)|contention|conflict|acquisition|held)\b/,
    ],
    wording: [
      /\b(unable to|failed to|could not|couldn't|cannot) (acquire|obtain|get) (\w+ ){0,2}lock\b/i,
      /\block (wait |request )?(time ?out|timed out)|\bwaiting for (\w+ ){0,2}lock\b/i,
      /\b(row|table|database) is locked\b|\blocked by another (process|transaction|session)/i,
    ],
  },
  TIMEOUT: {
    label: [/(?<!session )\be?(time ?out|timed ?out)( exceeded| expired)?$|\bdeadline exceeded$|^504$/],
    wording: [
      /\b(request|response|connect\w*|operation|command|query|socket|read|write|call|handshake|gateway|connack) (\w+ )?(timed out|time-?out)\b/i,
      /(?<=^|: )(timeout|timed out)\b|\b(timed out|timeout) (after|in|of|while|waiting)\b|\bdue to (a )?timeout\b/i,
      /\b(deadline exceeded|E(SOCKET)?TIMEDOUT|ECONNABORTED)\b|\b(status|status code|HTTP):? 504\b/i,
    ],
  },
  CONNECTION_LOST: {
    label: [
      /\b(connection|socket|channel) (\w+ )?(closed|lost|reset|terminated|aborted|dropped|broken|ended|failed|failure)\b/,
      /\bconnection$|^(\w+ )?(network|socket)$|\bdisconnected$|\bbad gateway$|^502$/,
    ],
    wording: [
      /\b(connection|socket|channel) ((is|was|has|been|already|unexpectedly|forcibly) ){0,3}(closed|lost|reset|terminated|aborted|dropped|broken|ended|disconnected)\b/i,
      /\b(lost|closed) (the )?connection\b|\b(socket hang up|broken pipe|premature close|ECONNRESET|EPIPE)\b/i,
      /\b(network|connection|socket) (error|failure)\b|\bbad gateway\b|\b(status|status code|HTTP):? 502\b/i,
    ],
  },
  UNREACHABLE: {
    label: [
      /\b(connection refused|not connected|(host|server|network|broker|node) (is )?unreachable|unreachable host)$/,
      /\bno (\w+ )?(host|server|broker|node|connection)s? available$|\b(cannot|unable to|failed to) connect$/,
    ],
    wording: [
      /\b(unable to|failed to|could not|couldn't|cannot|can't) (connect|establish (a )?connection|reach (the )?(host|server|database))\b/i,
      /\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|getaddrinfo E(?!INVAL)|connection refused)/i,
      /\b(client|server|host|network) is (closed|offline|unreachable|not connected)\b|\bunreachable hosts?\b|^not connected\b/i,
      /\bno (\w+ )?(host|server|broker|node|connection)s? (is |are )?available\b/i,
    ],
  },
  RATE_LIMITED: {
    label: [
      /(?<!interest |exchange )\brate ?limit(ed)?( exceeded| reached)?$|\bthrottl(ed|ing)$|^429$/,
      /\btoo many (\w+ )?(requests|connections|queries)$|\b(requests?|api|concurrency|connection) limit (exceeded|reached)$/,
    ],
    wording: [
      /(?<!interest |exchange )\brate[ -]?limit|\bthrottl(ed|ing)\b|\b(status|status code|HTTP):? 429\b/i,
      /\btoo many (\w+ )?(requests|connections|queries)\b|\b(requests?|api|concurrency|connection) limit (exceeded|reached)/i,
    ],
  },
  BUSY: {
    label: [
      /\b(server|service|system|backend|database|cluster|broker|leader) (is |too |temporarily )?(busy|unavailable|not available)$/,
      /^(temporarily )?unavailable$|\b(overloaded|deadlock( detected)?|try again( later)?|internal server)$|^503$/,
      /(?<!non |not )\b(transient|retryable)$|\btemporary failure$/,
    ],
    wording: [
      /\b(server|service|system|backend|database|cluster|broker) ((is|too|currently|temporarily) ){0,3}(busy|overloaded|unavailable|not available|shutting down|starting up)\b(?! (in|for|at|to)\b)/i,
      /\b(try again|retry) (later|shortly|in \d+ ?(ms|s|sec|min))|\b(internal server error|deadlock)\b|\b(status|status code|HTTP):? 50[03]\b/i,
    ],
  },
}

export type Sign = keyof typeof SIGNS

export interface Signed {
  sign: Sign
  /** The name or code that showed it. If the message did, the error's own code, or else the sign. */
  code: string
}

/** Where clients keep an error's name or code. Some leave `name` as "Error", and a bundler may rename the class. */
const LABEL_AT = [
  ...['name', 'constructor.name', 'type', 'code', 'errorCode', 'error_code', 'status'],
  ...['reason', 'error', 'data.error', 'extensions.code'],
]

/** What some clients put there when they have no code. */
const NO_CODE = ['0', 'N/A']

/** A bug or a failed check speaks of the team's own variables and data, which may be called anything. */
const NEVER_TEMPORARY = /^(Type|Range|Syntax|Reference|Eval|URI|Assertion|Zod)Error$|Validation/

/** A label or sentence with one of these refuses its input, and what follows may be that input. */
const REFUSAL =
  /\b(invalid|must|required|missing|not found|no such|not allowed|unsupported|malformed|duplicate|declined|too (large|long|big))\b/i

const QUOTED = /"[^"]*"|`[^`]*`|(?<!\w)'[^']*'/g

/** What may come before a sign at the start of a message: up to two prefixes such as "Error: ", and two words. */
const LEAD_IN = /^([\w ]+: ){0,2}(\w+ ){0,2}$/

const MAX_MESSAGE_LENGTH = 300

/**
 * The sign that an error shows, if any. `wasRefused` says that a server answered with a refusal. That, or a code of
 * the error's own, says more than its message does, so then only the start of the message counts.
 */
export function signOf(error: object, wasRefused = false): Signed | undefined {
  if (declaredClass(error) || NEVER_TEMPORARY.test(text(error, 'name'))) return undefined
  const labels = LABEL_AT.flatMap((path) => labelAt(error, path))
  for (const code of labels) {
    const words = wordsOf(code)
    const sign = !REFUSAL.test(words) && firstSign('label', (pattern) => pattern.test(words))
    if (sign) return { sign, code }
  }

  const [code] = [...labelAt(error, 'code'), ...labelAt(error, 'errorCode')]
  const message = ownWordsOf(error)
  const sign = firstSign('wording', (pattern) => {
    const at = message.search(pattern)
    return at >= 0 && (!(code || wasRefused) || LEAD_IN.test(message.slice(0, at)))
  })
  return sign && { sign, code: code ?? sign }
}

function firstSign(kind: 'label' | 'wording', fits: (pattern: RegExp) => boolean): Sign | undefined {
  return (Object.keys(SIGNS) as Sign[]).find((sign) => SIGNS[sign][kind].some(fits))
}

function labelAt(error: object, path: string): string[] {
  const value = field(error, path)
  const label = typeof value === 'number' ? `${value}` : text(error, path)
  return /^[\w./-]{1,64}$/.test(label) && !NO_CODE.includes(label) ? [label] : []
}

/** `ServerBusyException` and `SERVER_BUSY` are both "server busy". */
function wordsOf(label: string): string {
  return label
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_./-]+/g, ' ')
    .toLowerCase()
    .replace(/ (error|exception)$/, '')
}

/** The start of the message without what it quotes, up to the first sentence that refuses an input. */
function ownWordsOf(error: object): string {
  const sentences = text(error, 'message')
    .slice(0, MAX_MESSAGE_LENGTH)
    .replace(QUOTED, '…')
    .split(/(?<=\. |\n)/)
  const refusal = sentences.findIndex((sentence) => REFUSAL.test(sentence))
  return sentences.slice(0, refusal < 0 ? undefined : refusal).join('')
}
