import { AwsError, type AwsRequest } from '../../aws/transport.ts'

/** An error with which a stand-in answers, as its AWS service would. */
export class ServiceError extends Error {
  readonly status: number
  /** SQS has two names for one error: the JSON type, which is `name`, and this older one. */
  readonly legacyCode?: string
  /** Further members of the error's body. */
  details?: object

  constructor(name: string, message: string, status = 400, legacyCode?: string) {
    super(message)
    this.name = name
    this.status = status
    this.legacyCode = legacyCode
  }

  /** As a `Transport` reports it. */
  toAwsError(request: Pick<AwsRequest, 'service' | 'operation'>): AwsError {
    return Object.assign(new AwsError(request, this.name, this.message, this.status), {
      cause: this,
      details: this.details,
    })
  }
}

export function isWhole(value: unknown, least: number, most: number): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most
}
