import type { Operate } from '../../../dead-letters/protocol.ts'
import type { Session } from '../../api-routes.ts'

/** Moves the token from the link to storage, which only this port can read, so that an address is safe to share. */
export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token')
  if (!token) return
  localStorage.setItem('token', token)
  history.replaceState(null, '', location.pathname + location.search)
}

export const operate: Operate = (request) => call('operate', { method: 'POST', body: JSON.stringify(request) })

export const loadSession = (): Promise<Session> => call('session')

async function call(route: string, init?: RequestInit) {
  const headers = { Authorization: `Bearer ${localStorage.getItem('token')}` }
  const response = await fetch(`/api/${route}`, { ...init, headers }).catch((cause) => {
    throw new Error('The console’s server does not answer. Is `reprieve console` still running?', { cause })
  })
  const answer = await response.json()
  if (!response.ok) throw new Error(answer.message)
  return answer
}
