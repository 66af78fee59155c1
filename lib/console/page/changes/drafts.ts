/** Unsent fixes by letter id, so that a look at another screen loses nothing. Each builds its body only when asked. */
export const drafts = new Map<string, () => string>()

addEventListener('beforeunload', (event) => drafts.size > 0 && event.preventDefault())
