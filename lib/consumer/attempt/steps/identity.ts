/** Which steps are a message's, and whether it may use those that it finds. Pure. */

import { refusalByKey } from '../../../ledger/refusal.ts'
import type { Message } from '../../../message/message.ts'
import type { ConsumerSettings } from '../../../settings.ts'
import type { StepsOfKey } from '../../../store/message-row.ts'
import { contentHashOf, hashOf, tagOf } from '../../../store/step-hashes.ts'
import type { StepsHead, StepsRow } from '../../../store/steps.ts'
import type { ParsedEvent } from '../result.ts'

type Content = StepsHead['content']

export function stepsIdOf({ route, identity }: ParsedEvent): string {
  return hashOf(route.type, identity.key).slice(0, 32)
}

/** Nothing without `key`, since no other message can then share its steps. */
export function stepsOfKeyOf(parsed: ParsedEvent): StepsOfKey | undefined {
  const content = contentHashOf(parsed.identity)
  return content === undefined ? undefined : { id: stepsIdOf(parsed), content }
}

/** With no `key` option the ledger compares no content. Steps must, since a fix changes it under the same id. */
export function contentOf({ identity: { hash, eventHash, eventType } }: ParsedEvent, { body }: Message): Content {
  return hash ? { hash, eventHash, eventType } : { hash: hashOf(body) }
}

/** By the ledger's rule. */
export function isSameContent(ours: Content, theirs: Content): boolean {
  const request = { ...ours, consumer: '', key: '', replayed: false, force: false }
  return refusalByKey(request, { ...theirs, done: true })?.refused === 'duplicate'
}

/** Why a message with this content may not go on from the row without an operator's `redo`. */
export function conflictWith({ head, steps, isErased }: StepsRow, content: Content): string | undefined {
  if (isErased) {
    return 'Steps had finished for its key, and were erased. They will all run again, so check their effects, then replay with redo.'
  }
  if (steps.length === 0 || isSameContent(content, head.content)) return undefined
  return 'Steps have finished for its key with other content. Decide which of them must run again, if any, then replay with redo.'
}

export function idempotencyKeyOf(settings: ConsumerSettings, stepsId: string, head: StepsHead, name: string): string {
  const { content } = head
  const redone = head.redone?.[tagOf(name)] ?? 0
  const hex = hashOf(
    settings.deployment,
    settings.consumer,
    stepsId,
    contentHashOf(content),
    content.eventType,
    name,
    redone,
  )
  // Some APIs take nothing but a UUID, and check its version and variant.
  return hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-5$3-8$4-$5')
}
