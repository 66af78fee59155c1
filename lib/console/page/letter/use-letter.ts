import { operate } from '../data/api.ts'
import { useLoaded } from '../data/use-loaded.ts'

export function useLetter(id: string) {
  return useLoaded(['letter', id], (signal) => operate({ action: 'show', id }, signal), {
    refresh: ({ status, retry, blockedBy }) =>
      status === 'replaying' || (status === 'blocked' && !blockedBy) || retry?.state === 'released'
        ? 'backoff'
        : undefined,
  })
}
