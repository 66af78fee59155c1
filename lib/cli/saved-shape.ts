/** Tells the messages that some tool has saved from bodies that happen to have a field called `body`. */
import { parsed } from '../message/json.ts'

export type Fields = Record<string, unknown>

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Tools use SQS's names, each in its own spelling: `MessageId`, `messageId`, `message_id`. */
const plain = (name: string) => name.toLowerCase().replace(/[-_ ]/g, '')

/** An object's fields under their plain names. Java writes absent ones as null. */
export function fieldsOf(saved: unknown): Fields {
  const present = Object.entries(isObject(saved) ? saved : {}).filter(([, value]) => value !== null)
  return Object.fromEntries(present.map(([name, value]) => [plain(name), value]))
}

/** The first of these fields that an object has, as the object spells it. */
export function spellingOf(saved: Fields, names: string[]): string | undefined {
  return Object.keys(saved).find((name) => names.includes(plain(name)) && saved[name] !== null)
}

export const BODY = ['body', 'messagebody']

/** SQS's own attributes, which tools keep in a field of their own or beside the body. */
export function systemAttributesOf(saved: Fields): Fields {
  const fields = fieldsOf(saved)
  return { ...fields, ...fieldsOf(fields.systemattributes), ...fieldsOf(fields.attributes) }
}

/** Only a message that came from SQS has one of these. */
const RECEIVED = ['receipthandle', 'md5ofbody', 'md5ofmessagebody', 'approximatereceivecount']
/** These are SQS's if they stand beside a body. */
const BESIDE_BODY = ['messageattributes', 'messagegroupid', 'messagededuplicationid', 'eventsourcearn', 'queueurl']

/** `listName` is that of the list that holds it. */
export function isSqsMessage(saved: unknown, listName?: string): boolean {
  if (!isObject(saved)) return false
  const fields = systemAttributesOf(saved)
  const has = (names: string[]) => names.some((name) => name in fields)
  // S3, SNS and DynamoDB events have `Records` too, and those are bodies.
  if ('eventsource' in fields) return fields.eventsource === 'aws:sqs'
  if (has(RECEIVED) || 'approximatereceivecount' in fieldsOf(fields.headers)) return true
  if (has(BODY) && has(BESIDE_BODY)) return true
  if ('Id' in saved && 'MessageBody' in saved) return true
  if (listName === 'Records' || listName === 'Messages') return has([...BODY, 'messageid'])
  return listName === 'records' && has(BODY) && has(['messageid'])
}

export function isSqsList(list: unknown, name?: string): list is unknown[] {
  return Array.isArray(list) && list.some((item) => isSqsMessage(item, name))
}

/** What else tools call a body. */
const PAYLOAD = ['payload', 'message', 'content', 'data']
/** As far down as `.event.Records[0]`. */
const MAX_DEPTH = 3

/** Why a value that is not surely a saved message may still be one, or hold one. */
export function doubtAbout(value: unknown, path = '', depth = 0): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined
  const at = path && ` at ${path}`
  if (depth > 0 && isSqsMessage(value)) return `it holds a saved SQS message${at}`
  const pair = isObject(value) && idAndBodyOf(value)
  if (pair) return `it has "${pair.id}" and "${pair.body}"${at}, as a saved message would`
  if (depth === MAX_DEPTH) return undefined
  for (const [name, member] of Object.entries(value)) {
    const doubt = doubtAbout(member, Array.isArray(value) ? `${path}[${name}]` : `${path}.${name}`, depth + 1)
    if (doubt) return doubt
  }
  return undefined
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/

/**
 * An id beside a whole document. Posts and chats have such fields too, so the document must be JSON, unless the id is
 * spelled or shaped as SQS's.
 */
function idAndBodyOf(saved: Fields): { id: string; body: string } | undefined {
  // SNS's envelope is such a pair, and a body.
  if ('TopicArn' in saved) return undefined
  const isJsonText = (name?: string) =>
    typeof saved[name ?? ''] === 'string' && isObject(parsed(saved[name ?? ''] as string))
  const messageId = spellingOf(saved, ['messageid', 'sqsmessageid'])
  const id = messageId ?? spellingOf(saved, ['id'])
  const body = spellingOf(saved, BODY) ?? (messageId && spellingOf(saved, PAYLOAD))
  if (!id || !body) return undefined
  const hasSqsNames = messageId && BODY.includes(plain(body))
  const hasSqsId = id === 'MessageId' || UUID.test(String(saved[id]))
  return isJsonText(body) || (hasSqsNames && (hasSqsId || isObject(saved[body]))) ? { id, body } : undefined
}
