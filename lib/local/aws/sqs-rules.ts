import { createHash } from 'node:crypto'
import { type Attribute, type Attributes, type Content, MAX_ATTRIBUTES, sizeOf } from '../../message/message.ts'
import { isWhole, ServiceError } from './service-error.ts'

const LEGACY_CODES = {
  InvalidParameterValueException: 'InvalidParameterValue',
  MissingRequiredParameterException: 'MissingParameter',
  InvalidMessageContents: 'InvalidMessageContents',
  InvalidAttributeName: 'InvalidAttributeName',
  InvalidAttributeValue: 'InvalidAttributeValue',
  ReceiptHandleIsInvalid: 'ReceiptHandleIsInvalid',
  QueueNameExists: 'QueueAlreadyExists',
  QueueDoesNotExist: 'AWS.SimpleQueueService.NonExistentQueue',
  MessageNotInflight: 'AWS.SimpleQueueService.MessageNotInflight',
  BatchRequestTooLong: 'AWS.SimpleQueueService.BatchRequestTooLong',
  TooManyEntriesInBatchRequest: 'AWS.SimpleQueueService.TooManyEntriesInBatchRequest',
  EmptyBatchRequest: 'AWS.SimpleQueueService.EmptyBatchRequest',
  BatchEntryIdsNotDistinct: 'AWS.SimpleQueueService.BatchEntryIdsNotDistinct',
  InvalidBatchEntryId: 'AWS.SimpleQueueService.InvalidBatchEntryId',
}

export function sqsError(name: keyof typeof LEGACY_CODES, message: string): ServiceError {
  return new ServiceError(name, message, 400, LEGACY_CODES[name])
}

export const invalid = (message: string) => sqsError('InvalidParameterValueException', message)

export const missing = (parameter: string) =>
  sqsError('MissingRequiredParameterException', `The request must contain the parameter ${parameter}.`)

export function checkRange(parameter: string, value: unknown, least: number, most: number): void {
  if (value === undefined || isWhole(value, least, most)) return
  throw invalid(`Value ${value} for parameter ${parameter} is invalid. Reason: Must be between ${least} and ${most}.`)
}

export interface SendInput {
  MessageBody?: string
  MessageAttributes?: Attributes
  MessageSystemAttributes?: Attributes
  MessageGroupId?: string
  MessageDeduplicationId?: string
  DelaySeconds?: number
}

const FORBIDDEN_CHARACTER = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u

/** The message as SQS keeps it. */
export function checkedContent({ MessageBody: body, MessageAttributes = {} }: SendInput, mostBytes: number): Content {
  if (!body) throw missing('MessageBody')
  if (typeof body !== 'string') throw invalid('MessageBody must be a string.')
  const forbidden = FORBIDDEN_CHARACTER.exec(body)?.[0].codePointAt(0)
  if (forbidden !== undefined) {
    const character = `#x${forbidden.toString(16).toUpperCase()}`
    throw sqsError('InvalidMessageContents', `Invalid binary character '${character}' was found in the message body.`)
  }
  const given = Object.entries(MessageAttributes)
  if (given.length > MAX_ATTRIBUTES) {
    throw invalid(`Number of message attributes [${given.length}] exceeds the allowed maximum [${MAX_ATTRIBUTES}].`)
  }
  const attributes = Object.fromEntries(given.map(([name, value]) => [name, checkedAttribute(name, Object(value))]))
  if (sizeOf({ body, attributes: MessageAttributes }) > mostBytes) {
    throw invalid(`One or more parameters are invalid. Reason: Message must be shorter than ${mostBytes} bytes.`)
  }
  return { body, attributes }
}

function checkedAttribute(name: string, { DataType = '', StringValue, BinaryValue }: Partial<Attribute>): Attribute {
  const bad = (reason: string) => invalid(`Message (user) attribute '${name}' ${reason}.`)
  if (name.length > 256 || !/^[\w-]+(\.[\w-]+)*$/.test(name)) {
    throw bad("must have a name of up to 256 letters, digits, '_', '-' and single inner periods")
  }
  if (/^(aws|amazon)\./i.test(name)) throw bad("must not start with 'AWS.' or 'Amazon.', which are reserved")
  const type = /^(String|Number|Binary)(\..+)?$/s.exec(DataType)?.[1]
  if (!type || DataType.length > 256 || FORBIDDEN_CHARACTER.test(DataType)) {
    throw bad('must have a DataType of String, Number or Binary, with an optional label')
  }
  const empty = () => bad(`must contain a non-empty value of type '${type}'`)
  if (type === 'Binary') {
    if (!(BinaryValue instanceof Uint8Array) || BinaryValue.length === 0 || StringValue) throw empty()
    return { DataType, BinaryValue: new Uint8Array(BinaryValue) }
  }
  if (typeof StringValue !== 'string' || !StringValue || BinaryValue?.length) throw empty()
  if (FORBIDDEN_CHARACTER.test(StringValue)) throw bad('contains an invalid binary character')
  if (type === 'Number' && !isNumber(StringValue)) throw bad('must be a number of up to 38 digits, 1e-128 to 1e126')
  return { DataType, StringValue }
}

function isNumber(text: string): boolean {
  const digits = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.exec(text)?.[1]
  if (digits === undefined) return false
  const significant = /[1-9](?:.*[1-9])?/.exec(digits.replace('.', ''))?.[0]
  const size = Math.abs(Number(text))
  return !significant || (significant.length <= 38 && size >= 1e-128 && size <= 1e126)
}

export function checkedTraceHeader({ MessageSystemAttributes = {} }: SendInput): string | undefined {
  const { AWSTraceHeader: header, ...others } = MessageSystemAttributes
  const [other] = Object.keys(others)
  if (other) throw invalid(`Message system attribute name '${other}' is invalid.`)
  if (header && (header.DataType !== 'String' || !/Root=1-[\da-f]{8}-[\da-f]{24}/i.test(header.StringValue ?? ''))) {
    throw invalid("Message system attribute 'AWSTraceHeader' must be a well-formed X-Ray trace header.")
  }
  return header?.StringValue
}

/** A fault in these fails a whole batch, not only its entry. */
export function checkOrdering(input: SendInput, queue: { fifo: boolean; contentBasedDeduplication: boolean }): void {
  if (!queue.fifo) return
  if (input.MessageGroupId === undefined) throw missing('MessageGroupId')
  if (input.MessageDeduplicationId === undefined && !queue.contentBasedDeduplication) {
    throw invalid('The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided.')
  }
}

export function checkParameters(input: SendInput, fifo: boolean): void {
  for (const name of ['MessageGroupId', 'MessageDeduplicationId'] as const) {
    if (input[name] !== undefined && !/^[!-~]{1,128}$/.test(input[name])) {
      throw invalid(`${name} can only include alphanumeric and punctuation characters. 1 to 128 in length.`)
    }
  }
  checkRange('DelaySeconds', input.DelaySeconds, 0, 900)
  const misplaced = fifo ? 'DelaySeconds' : 'MessageDeduplicationId'
  if (input[misplaced]) throw invalid(`The parameter ${misplaced} is not valid for this queue type.`)
}

export function checkBatch(entries: { Id?: string }[]): void {
  if (entries.length === 0) throw sqsError('EmptyBatchRequest', 'There should be at least one entry in the request.')
  if (entries.length > 10) {
    const message = `Maximum number of entries per request are 10. You have sent ${entries.length}.`
    throw sqsError('TooManyEntriesInBatchRequest', message)
  }
  if (entries.some(({ Id = '' }) => !/^[\w-]{1,80}$/.test(Id))) {
    throw sqsError('InvalidBatchEntryId', 'A batch entry id is 1 to 80 alphanumerics, hyphens and underscores.')
  }
  if (new Set(entries.map(({ Id }) => Id)).size < entries.length) {
    throw sqsError('BatchEntryIdsNotDistinct', 'Two or more batch entries in the request have the same Id.')
  }
}

export function md5(content: string | Uint8Array): string {
  return createHash('md5').update(content).digest('hex')
}

/** By SQS's recipe: sorted by name, each part preceded by its length, with a byte that tells text from binary. */
export function md5OfAttributes(attributes: Attributes): string | undefined {
  const measured = (part: string | Uint8Array) => {
    const length = Buffer.alloc(4)
    length.writeUInt32BE(Buffer.byteLength(part))
    return [length, Buffer.from(part)]
  }
  const parts = Object.entries(attributes)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, { DataType, StringValue = '', BinaryValue }]) => [
      ...measured(name),
      ...measured(DataType),
      Buffer.of(BinaryValue ? 2 : 1),
      ...measured(BinaryValue ?? StringValue),
    ])
  return parts.length > 0 ? md5(Buffer.concat(parts)) : undefined
}
