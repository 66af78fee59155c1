import type { SQSEvent } from 'aws-lambda'

const CURRENCIES = ['EUR', 'USD']

/** Stands for another team's consumer, in any language. It knows nothing of Reprieve, which only watches its DLQ. */
async function handler({ Records }: SQSEvent) {
  const failed = Records.filter(({ body }) => !CURRENCIES.includes(JSON.parse(body).currency))
  return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) }
}

const invoice = (type: string, invoiceId: string, currency: string) => ({ type, invoiceId, currency })

export const billing = {
  watched: { handler, subject: '/invoiceId', type: '/type' },
  samples: [
    invoice('invoice.issued', 'invoice-1', 'EUR'),
    // Replacing "eur" with "EUR" fixes these.
    invoice('invoice.issued', 'invoice-2', 'eur'),
    invoice('invoice.issued', 'invoice-3', 'eur'),
    invoice('invoice.refunded', 'invoice-4', 'eur'),
  ],
}
