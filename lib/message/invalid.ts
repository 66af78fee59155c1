import { DeclaredError } from '../policy/errors.ts'

export interface Issue {
  /** Within the payload, such as `items.0.sku`. */
  path: string
  message: string
}

interface InvalidOptions extends ErrorOptions {
  issues?: Issue[]
  /** @default those of the issues */
  paths?: string[]
}

/** The payload was read and found wrong. The message and `paths` are logged, so they must not quote the payload. */
export class InvalidMessageError extends DeclaredError {
  override name = 'InvalidMessageError'
  /** Says which kind of invalid, such as `NOT_JSON` or `SCHEMA`. */
  readonly code: string
  readonly issues: Issue[]
  /** Where the issues are, with `*` for a key that is itself data. */
  readonly paths: string[]

  constructor(code: string, message: string, { issues = [], paths, ...options }: InvalidOptions = {}) {
    super('invalid', message, options)
    this.code = code
    this.issues = issues
    this.paths = [...new Set(paths ?? issues.map(({ path }) => path))]
  }
}
