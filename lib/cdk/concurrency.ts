// Lambda refuses a mapping whose maximum concurrency is above its function's reserved concurrency.
import { Lazy, Token } from 'aws-cdk-lib'
import type { CfnFunction } from 'aws-cdk-lib/aws-lambda'
import { overridden } from './overrides.ts'

const DEFAULT_MAX_CONCURRENCY = 10
const LOWEST_MAX_CONCURRENCY = 2

/** It is worked out at synth, since a team may reserve concurrency after `addConsumer()`. */
export function defaultMaxConcurrency(resource: CfnFunction): number {
  const produce = () => {
    const limit = Math.min(DEFAULT_MAX_CONCURRENCY, reservedBy(resource))
    return limit < LOWEST_MAX_CONCURRENCY ? undefined : limit
  }
  return Lazy.uncachedNumber({ produce })
}

export function concurrencyProblems(resource: CfnFunction, maxConcurrency: number | undefined): string[] {
  const reserved = reservedBy(resource)
  if (!isKnown(maxConcurrency) || maxConcurrency <= reserved) return []
  return [
    `Its maxConcurrency is ${maxConcurrency}, and Lambda allows no more than its function's reserved concurrency ` +
      `of ${reserved}. Leave maxConcurrency out, or reserve ${maxConcurrency} or more.`,
  ]
}

/** Infinite if the function reserves nothing, or only CloudFormation knows how much. */
function reservedBy(resource: CfnFunction): number {
  const reserved = overridden(resource, 'ReservedConcurrentExecutions', resource.reservedConcurrentExecutions)
  return isKnown(reserved) ? reserved : Number.POSITIVE_INFINITY
}

function isKnown(value: unknown): value is number {
  return typeof value === 'number' && !Token.isUnresolved(value)
}
