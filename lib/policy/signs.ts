// General signs of a passing fault, for clients that no table lists. Names, codes and messages are all read as
// lower-case words. A wrong guess retries a hopeless message for hours, so a sign pairs a fault with the machinery
// that has it: "server" with "busy", and never "busy" alone.
import { declaredClass } from './errors.ts'
import { chainOf, field, text } from './inspect.ts'

const LINK = 'connections?|conn|socket|websocket|(?<!card )network|internet|handshake|tcp'
const SERVER = 'servers?|hosts?|brokers?|nodes?|cluster|database|db|backend|upstream|endpoint|leader|replicas?|shards?'
/** Any other word before it makes it a business's: a sales channel, a Slack channel. */
const CHANNEL = `(?<=^|(: |\\b(the|an?|as|because|but|err|error|failed|amqp|rabbit ?mq|g? ?rpc|ipc|ssh|data|message|${LINK}|${SERVER}) ))channel`
/** A business has these too, so they count only right beside the fault. */
const PART = `client|${CHANNEL}|transport|stream|pool|peer|browser|producer|consumer|coordinator|service|system|api`
const CALL = 'requests?|response|operation|command|query|statement|transaction|call|rpc|read|write|connect\\w*|gateway'

const CLOSED = 'closed?|closing|lost|terminated|aborted|dropped|broken|ended|destroyed|interrupted|disconnect\\w*'
const DOWN = 'down|offline|unreachable|not (reachable|connected|open|ready|responding)|(not|never) established'
const BUSY = 'busy|overload(ed)?|unavailable|not available|shutting down|starting up|restarting|unhealthy'
const SPENT = 'exceed(s|ed)?|reached|hit|exhausted'
const CANNOT = '(unable|failed|failure|not|attempts)( to)?'
const TIMEOUT = 'time ?out|timed ?out'

const SHORT_TIME = '[\\d ]+(ms|s|milli\\w*|sec\\w*|min\\w*|$)'
const FILLER = '(the|an?|is|are|was|were|has|have|been|too|already|currently|temporarily|unexpectedly|forcibly)'
const START = '(?<=^|: )'
const END = '(?=$| :)'
/** What follows "connect" when it means a network. In "connect account" it does not. */
const NOT_AN_OBJECT =
  'to|with|within|after|before|in|on|at|for|from|via|over|through|using|because|due|as|since|while|and|error|\\d+'

/** A word of each list, in either order, with up to three words between them. */
const near = (a: string, b: string, gap = '\\w+') => `(${a}) (${gap} ){0,3}(${b})|(${b}) (${gap} ){0,3}(${a})`
/** The same, with only fillers between them. */
const beside = (a: string, b: string) => near(a, b, FILLER)
const status = (codes: string) => `(status|status code|http|response code) (: )?(${codes})|^(${codes})${END}`
const anyOf = (...phrases: string[]) => new RegExp(`\\b(${phrases.join('|')})\\b`)

/** The first sign that fits counts, so a lock timeout is a lock. */
const SIGNS = {
  LOCK: anyOf(
    near('lock|mutex', `${TIMEOUT}|acquir\\w+|acquisition|obtain|wait(ing)?|held|busy|contention|conflict`),
    beside('row|table|database|resource', 'locked'),
    `${CANNOT} (get (\\w+ ){0,2}lock|lock (the )?(row|table|database|resource))`,
    'lock (error|exception|not available|not granted)|locked by another (process|transaction|session)',
  ),
  TIMEOUT: anyOf(
    near(`${LINK}|${SERVER}|${CALL}`, TIMEOUT),
    `${START}(${TIMEOUT})|(?<!session )time ?out${END}`,
    `(?<!session )(${TIMEOUT}) (error|exception|while|waiting|exceeded|expired|reached|occurred)`,
    `(${TIMEOUT}) (after|in|of) ${SHORT_TIME}`,
    `deadline exceeded|e(socket)?timedout|econnaborted|${status('408|504')}`,
  ),
  CONNECTION_LOST: anyOf(
    near(LINK, CLOSED),
    `(${SERVER}|${PART}) (${FILLER} ){0,3}(closed|disconnected|crashed|gone away)(?! (the|an?)\\b)`,
    `(${LINK}) (${FILLER} ){0,3}reset|reset by peer`,
    beside(`${LINK}|transport|communications?`, 'error|exception|fail(ed|ure)'),
    `${START}(already closed|disconnected)${END}|no response (received|from (the )?(${SERVER}))`,
    `hang up|broken pipe|premature close|unexpected eof|econnreset|epipe|bad gateway|${status('502')}`,
  ),
  UNREACHABLE: anyOf(
    near(LINK, `refused|${DOWN}`),
    beside(`${SERVER}|${PART}`, DOWN),
    near('dns|host|hostname', 'resolution|resolved?'),
    `${CANNOT} (re)?connect(${END}| (${NOT_AN_OBJECT}|${LINK}|${SERVER}))|connect fail(ed|ure)`,
    `${CANNOT} (reach (\\w+ ){0,2}(${SERVER})|(establish|open|acquire|obtain|get) (\\w+ ){0,2}(${LINK}))`,
    `no (\\w+ ){0,2}(${LINK}|${SERVER}) (is |are )?(available|left)`,
    `no (available|active|healthy|live) (${LINK}|${SERVER})`,
    `${START}(err )?(not connected|no connection)${END}|name not resolved`,
    'econnrefused|enotfound|eai again|e(host|net)unreach|getaddrinfo e(?!inval)\\w+',
  ),
  RATE_LIMITED: anyOf(
    '(?<!interest |exchange )rate ?limit\\w*|throttl(ed|ing)|slow down|resource exhausted',
    'too many (\\w+ )?(requests|connections|queries|calls)',
    near('(requests?|api|calls?|concurrency|connections?) (limit|quota)|max\\w* (\\w+ ){0,2}connections', SPENT),
    `(requests|calls|queries) per (second|minute)|${status('429')}`,
  ),
  BUSY: anyOf(
    `(${beside(`${LINK}|${SERVER}|${PART}`, BUSY)})(?! (in|on|for|at|to)\\b)`,
    beside('queue|pool|buffer', 'full|exhausted'),
    near(`${CANNOT}|no|lost`, 'quorum|enough (\\w+ ){0,2}replicas'),
    `${START}(temporarily )?unavailable( error| exception)?${END}|overloaded|deadlock\\w*|internal (server|error)`,
    `(try again|retry( \\w+){0,2}) (later|shortly|(in|after) ${SHORT_TIME})|^(please )?try again$`,
    '(?<!non |not )(transient|temporary|retryable|retriable) (error|exception|failure)',
    'resource temporarily unavailable|please retry',
    `${status('503')}|(status|status code|http) (: )?500`,
  ),
  UNAUTHENTICATED: anyOf(
    beside('credentials|api key|access key', 'invalid|incorrect|bad|expired'),
    `(?<!card |payment |customer )(authentication|login) (failed|failure|incorrect)|unauthenticated|${status('401')}`,
  ),
}

/** A label or sentence with one of these refuses its input or its settings, and what follows may be that input. */
const REFUSAL = anyOf(
  'invalid(?! (credentials|api key|access key))|illegal|malformed|unsupported|unrecogni[sz]ed|duplicate|declined',
  'must|required|missing|validation|violat\\w+|constraint|syntax|misconfigured|(config|configuration|options?|setting) error',
  'not (found|allowed|permitted|supported|valid|exist|configured|set|defined)|no such|already exists|too (large|long|big)',
  'unknown (option|field|column|property|argument|parameter|event|action|(message )?type)|self signed|permanent(ly)?',
  '^(22|23|42)[\\dp]{3}$', // SQL's states for bad data, a broken constraint and a bad statement
)

type Sign = keyof typeof SIGNS

interface Signed {
  sign: Sign
  /** The name or code that showed it. If the message did, the error's own code, or else the sign. */
  code: string
}

/** Where clients keep an error's name or code. Some leave `name` as "Error", and a bundler may rename the class. */
const LABEL_AT = [
  ...['name', 'constructor.name', 'type', 'code', 'errorCode', 'error_code', 'status', 'statusCode'],
  ...['reason', 'error', 'data.error', 'extensions.code'],
]

/** What some clients put there when they have no code. */
const NO_CODE = ['0', 'N/A']

/** A bug or a failed check speaks of the team's own variables and data, which may be called anything. */
const NEVER_TEMPORARY = /^(Type|Range|Syntax|Reference|Eval|URI|Assertion|Zod)Error$|Validation/

const QUOTED_OR_URL = /"[^"]*"|`[^`]*`|(?<!\w)'[^']*'|\w+:\/\/\S*[^\s:.]/g

/** `REQUEST_TIMEOUT` or `requestTimeout`. It may be an error's code, or the name of a setting. */
const IDENTIFIER = '\\w*(_|[a-z][A-Z])\\w+'

/** Names of the team's own things, whose words say nothing of what went wrong. */
const NAMES = [
  // An event, column or property that is named after a fault: `payment.timeout`, but not `java.net.SocketTimeoutException`.
  new RegExp(
    `\\b\\w+\\.([a-z]\\w*)?([Tt]ime_?[Oo]ut|timed_?out|failed|error|${CLOSED}|${DOWN}|${BUSY})(?![a-zA-Z])`,
    'g',
  ),
  // A setting, which the sentence speaks about.
  new RegExp(`\\b${IDENTIFIER}(?= (is|should|needs)\\b)`, 'g'),
  new RegExp(`(?<=\\b([Ss]et|parse|variable|setting|value (of|for)):? )${IDENTIFIER}`, 'g'),
]

/** What may come before a sign at the start of a message: up to two prefixes such as "Error: ", and two words. */
const LEAD_IN = /^([\w ]+: ){0,2}(\w+ ){0,2}$/

const MAX_MESSAGE_LENGTH = 300

/**
 * The sign that an error shows, if any. `wasRefused` says that a server answered with a refusal, which may echo the
 * request, so then only the start of the message counts.
 */
export function signOf(error: object, wasRefused = false): Signed | undefined {
  if (declaredClass(error) || isNeverTemporary(error)) return undefined
  const labels = LABEL_AT.flatMap((path) => labelAt(error, path))
  for (const code of labels) {
    const sign = !refuses(code) && signIn(wordsOf(code))
    if (sign) return { sign, code }
  }
  if (labels.some(refuses)) return undefined

  const sign = signIn(ownWordsOf(error), wasRefused)
  const [code] = [...labelAt(error, 'code'), ...labelAt(error, 'errorCode')]
  return sign && { sign, code: code ?? sign }
}

function signIn(words: string, onlyAtStart = false): Sign | undefined {
  return (Object.keys(SIGNS) as Sign[]).find((sign) => {
    const at = words.search(SIGNS[sign])
    return at >= 0 && (!onlyAtStart || LEAD_IN.test(words.slice(0, at)))
  })
}

function isNeverTemporary(error: object): boolean {
  return NEVER_TEMPORARY.test(text(error, 'name'))
}

function refuses(phrase: string): boolean {
  return REFUSAL.test(wordsOf(phrase))
}

function labelAt(error: object, path: string): string[] {
  const value = field(error, path)
  const label = typeof value === 'number' ? `${value}` : text(error, path)
  return /^[\w./-]{1,64}$/.test(label) && !NO_CODE.includes(label) ? [label] : []
}

/** `ServerBusy`, `SERVER_BUSY` and "Server busy!" are all "server busy". A colon is left between clauses. */
function wordsOf(phrase: string): string {
  return phrase
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])/g, ' ')
    .toLowerCase()
    .replace(/n['’]t\b|(?<=\bcan)not\b/g, ' not')
    .replace(/[.,;!] | - |[:()[\]\n]/g, ' : ')
    .replace(/[^a-z\d:]+/g, ' ')
    .replace(/^[ :]+|[ :]+$|(?<=:)( :)+/g, '')
}

/** The start of the message without what it quotes, names or repeats of a bug, up to the first sentence that refuses an input. */
function ownWordsOf(error: object): string {
  const without = (message: string, part: string | RegExp) => (part ? message.replace(part, 'x') : message)
  const bugs = chainOf(error)
    .filter(isNeverTemporary)
    .map((bug) => text(bug, 'message'))
  const start = bugs.reduce(without, text(error, 'message')).slice(0, MAX_MESSAGE_LENGTH)
  const sentences = [QUOTED_OR_URL, ...NAMES].reduce(without, start).split(/(?<=\. |\n)/)
  const refusal = sentences.findIndex(refuses)
  return wordsOf(sentences.slice(0, refusal < 0 ? undefined : refusal).join(''))
}
