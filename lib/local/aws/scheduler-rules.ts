import type { CreateScheduleInput, Target } from '@aws-sdk/client-scheduler'
import { MAX_SCHEDULE_INPUT_BYTES } from '../../aws/scheduler.ts'
import { parsed } from '../../message/json.ts'
import { isFifo } from '../../settings.ts'
import { isWhole, ServiceError } from './service-error.ts'

/** The SDK's type lets even the required members be undefined. */
export type ScheduleInput = CreateScheduleInput & { Name: string; ScheduleExpression: string; Target: { Arn: string } }

export const UNIVERSAL_SEND = 'arn:aws:scheduler:::aws-sdk:sqs:sendMessage'

function demand(holds: unknown, message: string): void {
  if (!holds) throw new ServiceError('ValidationException', message)
}

export function checkName(member: string, name: string | undefined): void {
  demand(/^[\w.-]{1,64}$/.test(name ?? ''), `${member} must be 1 to 64 of the characters 0-9 a-z A-Z - _ .`)
}

/** Checks what Scheduler checks when a schedule is created, and gives the time at which it is due. */
export function checkedDueAt(input: ScheduleInput): number {
  checkName('Name', input.Name)
  checkName('GroupName', input.GroupName ?? 'default')
  demand(/^[\w-]{1,64}$/.test(input.ClientToken ?? '-'), 'ClientToken must be 1 to 64 of 0-9 a-z A-Z - _')
  demand((input.Description ?? '').length <= 512, 'Description must have at most 512 characters.')
  demand(/^(NONE|DELETE)$/.test(input.ActionAfterCompletion ?? 'NONE'), 'ActionAfterCompletion is NONE or DELETE.')
  const { Mode, MaximumWindowInMinutes: minutes } = input.FlexibleTimeWindow ?? {}
  demand(
    Mode === 'OFF' ? minutes === undefined : Mode === 'FLEXIBLE' && isWhole(minutes, 1, 1440),
    'FlexibleTimeWindow must be OFF with no window, or FLEXIBLE with a MaximumWindowInMinutes of 1 to 1440.',
  )
  checkTarget(input.Target ?? {})

  const expression = input.ScheduleExpression
  demand(!/^(rate|cron)\(/.test(expression), 'The local Scheduler runs only one-time schedules: use at().')
  demand((input.ScheduleExpressionTimezone ?? 'UTC') === 'UTC', 'The local Scheduler knows only the time zone UTC.')
  const time = /^at\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)$/.exec(expression)?.[1]
  const dueAt = new Date(`${time}Z`)
  // Date takes 30 February for a day in March.
  demand(dueAt.toJSON() === `${time}.000Z`, `Invalid Schedule Expression ${expression}.`)
  return dueAt.getTime()
}

function checkTarget({ Arn = '', RoleArn = '', Input, DeadLetterConfig, RetryPolicy = {} }: Partial<Target>): void {
  demand(
    Arn === UNIVERSAL_SEND || /^arn:aws[a-z-]*:(sqs|lambda):[\w-]+:\d{12}:./.test(Arn),
    `Target.Arn is "${Arn}". The local Scheduler's targets are a queue, a function and ${UNIVERSAL_SEND}.`,
  )
  demand(/^arn:aws[a-z-]*:iam::\d{12}:role\/[\w+=,.@/-]+$/.test(RoleArn), 'Target.RoleArn must be the ARN of a role.')
  demand(
    Input === undefined || isWhole(Buffer.byteLength(Input), 1, MAX_SCHEDULE_INPUT_BYTES),
    `Target.Input must have 1 to ${MAX_SCHEDULE_INPUT_BYTES} bytes.`,
  )
  if (Arn.includes(':lambda:')) demand(parsed(Input ?? '{}') !== undefined, 'Target.Input must be JSON for a function.')
  if (Arn === UNIVERSAL_SEND) {
    const { QueueUrl, MessageBody } = Object(parsed(Input ?? ''))
    demand(QueueUrl && MessageBody, 'Invalid RequestJson provided. It needs the fields QueueUrl and MessageBody.')
  }
  const deadLetters = DeadLetterConfig?.Arn
  demand(
    deadLetters === undefined || (/^arn:aws[a-z-]*:sqs:/.test(deadLetters) && !isFifo(deadLetters)),
    'Target.DeadLetterConfig.Arn must be the ARN of a standard queue.',
  )
  const { MaximumRetryAttempts = 185, MaximumEventAgeInSeconds = 86_400 } = RetryPolicy
  demand(
    isWhole(MaximumRetryAttempts, 0, 185) && isWhole(MaximumEventAgeInSeconds, 60, 86_400),
    'Target.RetryPolicy allows 0 to 185 attempts and an age of 60 to 86400 seconds.',
  )
}
