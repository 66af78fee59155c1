/** The command is often newer than the stack. This lets it work with the replay function of release 0.1.0. */

type Send = (request: object) => Promise<unknown>

const FULL_ACCESS = { operate: true }

/** What that release's answers lack, by action. It has no incidents, limited grants or watched queues. */
const MISSING_FIELDS: Record<string, object> = {
  status: { access: FULL_ACCESS, incidents: [], unreadable: [] },
  consumers: { access: FULL_ACCESS, watched: [] },
}

/** That release refuses any field that it does not know, and does nothing. To it, `{ proof }` lacks an action. */
export function refusesProof(error: unknown, request: object): boolean {
  const { name, message } = Object(error)
  const refusal = Object.keys(request).length === 0 ? 'has no "action"' : 'has no field "proof"'
  return name === 'BadRequest' && String(message).includes(refusal)
}

/** Sends the request with no proof. The command adds `ifReplays` to an edit by itself, so that is left out too. */
export async function askFirstRelease(send: Send, request: { action?: string }): Promise<unknown> {
  const answer = await send({ ...request, ifReplays: undefined })
  return { ...MISSING_FIELDS[request.action ?? 'status'], ...Object(answer) }
}
