import { closest } from 'fastest-levenshtein'

/** The end of an error about a misspelt name: the nearest valid one, then all of them. */
export function didYouMean(given: string, valid: readonly string[]): string {
  return `Did you mean "${closest(given.slice(0, 100), valid)}"? The choices are: ${valid.join(', ')}.`
}

/** `owner` is what the user calls the object, such as `policy.locked`. */
export function refuseUnknownKeys(object: unknown, valid: readonly string[], owner: string): void {
  if (typeof object !== 'object' || object === null || Array.isArray(object)) {
    throw new Error(`${owner} must be an object. Its options are: ${valid.join(', ')}.`)
  }
  const unknown = Object.keys(object).find((key) => !valid.includes(key))
  if (unknown !== undefined) throw new Error(`${owner} has no option "${unknown}". ${didYouMean(unknown, valid)}`)
}
