export const REGION = 'us-east-1'
export const ACCOUNT = '123456789012'
/** Of every access key. */
export const SECRET_ACCESS_KEY = 'local'

export function arnOf(service: string, resource: string): string {
  return `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`
}

/** What happened inside the local AWS. Queues go by name. */
export type AwsEvent =
  | { type: 'sent'; queue: string; id: string; body: string }
  | { type: 'held'; queue: string; id: string; until: number }
  | { type: 'redriven'; queue: string; id: string; to: string }
  | { type: 'expired'; queue: string; id: string }
  | { type: 'scheduled'; group: string; name: string; target: string; input?: string; dueAt: number }
  | { type: 'due'; group: string; name: string; target: string; input?: string; error?: string }

/** All that the stand-ins take from outside. With the same answers they behave the same. */
export interface WorldContext {
  now(): number
  uuid(): string
  observe(event: AwsEvent): void
}

/** A service's operations by name. Each declares its own input, and checks it as AWS does. */
export type Operations = Record<string, (input: never, traceHeader?: string) => unknown>
