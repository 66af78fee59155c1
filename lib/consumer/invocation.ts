import { type Aws, connect } from '../aws/connect.ts'
import { hostOf } from '../aws/host.ts'
import { type Queue, queue } from '../aws/sqs.ts'
import type { Delivery } from '../message/delivery.ts'
import type { Message } from '../message/message.ts'
import { type ConsumerSettings, consumerEnvironment, MINUTE } from '../settings.ts'
import { type Deadline, deadlineOf } from './deadline.ts'
import type { Job } from './job.ts'
import type { Logger } from './options.ts'
import { type Reporter, reporter } from './report.ts'
import { type Turns, turns } from './turns.ts'

/** What the messages of one batch share. */
export interface Invocation {
  job: Job
  settings: ConsumerSettings
  aws: Aws
  workQueue: Queue
  deadLetterQueue: Queue
  deadline: Deadline
  inTurn: Turns
  report: Reporter
  /** Set once a middleware has thrown on the batch. Gives nothing if a middleware skips the message. */
  viaMiddleware?<Result>(
    delivery: Delivery,
    message: Message,
    attempt: (stopped?: { thrown: unknown }) => Promise<Result>,
  ): Promise<Result | undefined>
}

export interface LambdaContext {
  getRemainingTimeInMillis?(): number
}

export function invocationOf(job: Job, logger: Logger | undefined, context: LambdaContext | undefined): Invocation {
  const host = hostOf(context)
  const settings = consumerEnvironment.read(host.env)
  const timeLeft = () => context?.getRemainingTimeInMillis?.() ?? 15 * MINUTE
  const aws = connect(host, settings, timeLeft)
  return {
    job,
    settings,
    aws,
    workQueue: queue(aws.call, settings.queueUrl),
    deadLetterQueue: queue(aws.call, settings.deadLetterQueueUrl),
    deadline: deadlineOf(host, timeLeft),
    inTurn: turns(),
    // `reprieve run` reads each message's fate from the log, where a team's logger may not put it.
    report: reporter(host, settings, host.env.REPRIEVE_PLAIN_LOG ? undefined : logger),
  }
}
