import { createHash } from '../message/hash.ts'
import { SECOND } from '../settings.ts'
import type { Call } from './call.ts'
import { hasStatus } from './transport.ts'

export const MAX_SCHEDULE_INPUT_BYTES = 262_144

export interface Schedule {
  /** Any text. While a schedule exists, another of the same identity is taken to be the same one. */
  identity: string
  group: string
  at: number
  targetArn: string
  roleArn: string
  input: string
  /** The KMS key that Scheduler keeps the input under. Without one it uses a key that AWS owns. */
  keyArn?: string
  /** A standard queue that takes the input if the target will not. */
  deadLetterQueueArn?: string
}

const SEND_MESSAGE = 'scheduler:::aws-sdk:sqs:sendMessage'

/**
 * The target that sends a body to a standard queue. A queue's ARN takes a group id only for FIFO, so a message that has
 * one goes through the target that makes any SendMessage request.
 */
export function sendingTo(queue: { queueArn: string; queueUrl: string }, body: string, groupId: string | undefined) {
  if (!groupId) return { targetArn: queue.queueArn, input: body }
  const request = { QueueUrl: queue.queueUrl, MessageBody: body, MessageGroupId: groupId }
  return { targetArn: `arn:${queue.queueArn.split(':')[1]}:${SEND_MESSAGE}`, input: JSON.stringify(request) }
}

/** Undoes `sendingTo`. */
export function bodySentBy(targetArn: string, input: string): string {
  return targetArn.endsWith(SEND_MESSAGE) ? JSON.parse(input).MessageBody : input
}

/** Creates a one-time schedule that deletes itself once it has fired. */
export async function createSchedule(call: Call, schedule: Schedule): Promise<void> {
  // at() refuses milliseconds, and rounding down would cut the wait short.
  const time = new Date(Math.ceil(schedule.at / SECOND) * SECOND).toISOString().slice(0, 19)
  try {
    await call('scheduler', 'CreateSchedule', {
      ...addressOf(schedule),
      ScheduleExpression: `at(${time})`,
      FlexibleTimeWindow: { Mode: 'OFF' },
      ActionAfterCompletion: 'DELETE',
      KmsKeyArn: schedule.keyArn,
      Target: {
        Arn: schedule.targetArn,
        RoleArn: schedule.roleArn,
        Input: schedule.input,
        DeadLetterConfig: schedule.deadLetterQueueArn ? { Arn: schedule.deadLetterQueueArn } : undefined,
      },
    })
  } catch (error) {
    if (!hasStatus(error, 409)) throw error
  }
}

type ScheduleName = Pick<Schedule, 'identity' | 'group'>

/** The body that it sends. Nothing, if there is no such schedule. */
export async function readSchedule(call: Call, name: ScheduleName): Promise<string | undefined> {
  type Answer = { Target: { Arn: string; Input: string } }
  const answer = await call<Answer>('scheduler', 'GetSchedule', addressOf(name)).catch(unlessMissing)
  return answer && bodySentBy(answer.Target.Arn, answer.Target.Input)
}

export async function deleteSchedule(call: Call, name: ScheduleName): Promise<void> {
  await call('scheduler', 'DeleteSchedule', addressOf(name)).catch(unlessMissing)
}

function addressOf({ identity, group }: ScheduleName) {
  return { Name: createHash('sha256').update(identity).digest('hex'), GroupName: group }
}

function unlessMissing(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error
}
