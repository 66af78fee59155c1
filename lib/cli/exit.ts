export const EXIT = {
  ok: 0,
  /** The command could not do its work: no credentials, no such letter, a file that cannot be read. */
  failed: 1,
  /** The command line is wrong, or lacks a confirmation. Nothing was changed. */
  usage: 2,
  /** The command worked, and what it found or left behind needs someone's attention. */
  attention: 3,
  /** A run is still going, or has sent letters whose outcome is not yet known. */
  pending: 4,
  interrupted: 130,
} as const

/** A command line that is refused before anything is changed. */
export class UsageError extends Error {}
