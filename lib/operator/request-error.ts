/** Nothing was replayed or discarded. Any other error is a fault of the function or of AWS. */
const REQUEST_ERRORS = ['BadRequest', 'NoSuchLetter', 'NoSuchRun', 'LetterChanged', 'NotAllowed', 'BadProof'] as const
export type RequestErrorName = (typeof REQUEST_ERRORS)[number]

/** Past these, a request is refused. */
export const LIMITS = {
  ids: 10_000,
  page: 1000,
  runs: 50,
  reasonLength: 500,
  byLength: 100,
  patchOperations: 100,
  patchBytes: 262_144,
  waitSeconds: 20,
  hours: 90 * 24,
} as const

/** The request was wrong, and nothing was done. Lambda reports the name as `errorType`. */
export class RequestError extends Error {
  constructor(message: string, name: RequestErrorName = 'BadRequest') {
    super(message)
    this.name = name
  }
}

/** Whether the request itself was wrong, so that sending it again would not help. */
export const isRefusal = (error: unknown) => REQUEST_ERRORS.includes(Object(error).name)

export function errorTextOf(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return error.errors.map(errorTextOf).join(' ')
  return error instanceof Error ? error.message : String(error)
}
