import type { LetterDetail } from '../../../operator/protocol.ts'
import { Card } from '../ui/card.tsx'
import { Copy } from '../ui/copy.tsx'
import { Facts } from '../ui/facts.tsx'
import { When } from '../ui/labels.tsx'
import { linkTo } from '../ui/router.ts'

const copyable = (text: string | undefined, what: string) =>
  text && (
    <>
      <code>{text}</code>
      <Copy text={text} what={what} />
    </>
  )

export function Details({ letter }: { letter: LetterDetail }) {
  const { subject, consumer, consumerVersion: version, cause } = letter
  return (
    <Card title="Details">
      <Facts
        facts={[
          ['Id', copyable(letter.id, 'the id')],
          ['Trace id', copyable(cause.traceId ?? /Root=([^;]+)/.exec(letter.traceHeader ?? '')?.[1], 'the trace id')],
          ['Subject', subject && <a href={linkTo('/letters', { subject, status: 'any' })}>{subject}</a>],
          ['Event type', letter.eventType],
          ['Version', version && <a href={linkTo('/letters', { consumer, version })}>{version}</a>],
          ['Queue', cause.queue],
          ['Put there by', cause.sender],
          ['Group id', letter.groupId],
          ['Sent', <When at={letter.sentAt} as="exact" />],
        ]}
      />
    </Card>
  )
}

// An attribute may be as large as a body.
const LONGEST_VALUE = 2000

export function Attributes({ attributes }: Pick<LetterDetail, 'attributes'>) {
  const entries = Object.entries(attributes)
  return (
    <Card title="Attributes">
      {entries.length === 0 ? (
        <p class="muted padded">The producer set none.</p>
      ) : (
        <Facts
          facts={entries.map(([name, { DataType, StringValue, BinaryValue }]) => {
            const value = StringValue ?? BinaryValue ?? ''
            return [
              name,
              <>
                <code>{value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value}</code>
                <span class="muted type">{BinaryValue ? `${DataType}, as base64` : DataType}</span>
                <Copy text={value} what={name} />
              </>,
            ]
          })}
        />
      )}
    </Card>
  )
}
