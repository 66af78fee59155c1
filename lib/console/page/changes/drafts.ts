interface Draft {
  /** Built only when asked for: a key press should not cost a pass over 1 MiB. */
  body(): string
  /** The letter's `replays` when the edit began. If that has changed, so has the letter. */
  replays: number
}

/** Unsent fixes by letter id, so that a look at another screen loses nothing. */
export const drafts = new Map<string, Draft>()

addEventListener('beforeunload', (event) => drafts.size > 0 && event.preventDefault())
