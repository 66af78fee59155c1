import { DAY, KEY_MEMORY_MS } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'

export const KEY_CONFLICT = 'Its key was finished by a message with other content. Fix its key, or replay with force.'

/** `withFix`: a fix may change the key, so whether it still conflicts is the consumer's to say. */
export function whyForceIsNeeded({ letter, cause }: LetterRow, now: number, withFix = false): string | undefined {
  if (now - letter.sentAt > KEY_MEMORY_MS) {
    return (
      `It is older than the ${KEY_MEMORY_MS / DAY} days for which finished keys are remembered, so its work may ` +
      'have been done since. Check that, then replay with force.'
    )
  }
  return cause.error.name === 'KeyConflict' && !withFix ? KEY_CONFLICT : undefined
}
