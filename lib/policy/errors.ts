import { type Duration, millisecondsOf } from '../duration.ts'
import type { FailureClass } from './classes.ts'

// A registered symbol survives two copies of this package in one bundle; `instanceof` does not.
const DECLARED_CLASS = Symbol.for('reprieve.class')

/**
 * An error that names its own failure class. Its message is written for whoever is on call, so unlike a foreign
 * error's it appears in logs and in the dead letter's attributes.
 */
export abstract class DeclaredError extends Error {
  constructor(failureClass: FailureClass, message: string | undefined, options?: ErrorOptions) {
    super(message, options)
    Object.defineProperty(this, DECLARED_CLASS, { value: failureClass })
  }
}

export function declaredClass(error: unknown): FailureClass | undefined {
  try {
    return Object.getOwnPropertyDescriptor(error, DECLARED_CLASS)?.value
  } catch {
    // Anything can be thrown: null, or a proxy that refuses to be read.
    return undefined
  }
}

export interface RetryableOptions extends ErrorOptions {
  /** Wait at least this long, whatever the policy says. */
  retryAfter?: Duration
}

abstract class RetryableError extends DeclaredError {
  readonly retryAfterMs?: number

  constructor(failureClass: FailureClass, message: string | undefined, options?: RetryableOptions) {
    super(failureClass, message, options)
    this.retryAfterMs = options?.retryAfter && millisecondsOf(options.retryAfter, 'retryAfter')
  }
}

/** The message can never succeed: no such product. */
export class RejectedError extends DeclaredError {
  override name = 'RejectedError'

  constructor(message?: string, options?: ErrorOptions) {
    super('rejected', message, options)
  }
}

/** The message asks for a change of state that is not allowed. */
export class ConflictError extends DeclaredError {
  override name = 'ConflictError'

  constructor(message?: string, options?: ErrorOptions) {
    super('conflict', message, options)
  }
}

/** Someone else holds what the message needs. The handler has had no effect. */
export class LockedError extends RetryableError {
  override name = 'LockedError'

  constructor(message?: string, options?: RetryableOptions) {
    super('locked', message, options)
  }
}

/** A temporary fault. The handler has had no effect. */
export class TransientError extends RetryableError {
  override name = 'TransientError'

  constructor(message?: string, options?: RetryableOptions) {
    super('transient', message, options)
  }
}

/** A failure that Reprieve itself detects, such as a crash or a passed deadline. Its name says which. */
export class ReprieveError extends DeclaredError {
  constructor(failureClass: FailureClass, name: string, message: string) {
    super(failureClass, message)
    this.name = name
    // The stack would show only Reprieve's own code.
    this.stack = undefined
  }
}
