import { mapValues } from '../../message/message.ts'
import { ACCOUNT, arnOf, type Operations, REGION, type WorldContext } from './account.ts'
import { Heap } from './heap.ts'
import type { Lambda } from './lambda.ts'
import { checkedDueAt, checkName, type ScheduleInput, UNIVERSAL_SEND } from './scheduler-rules.ts'
import { ServiceError } from './service-error.ts'
import type { Sqs } from './sqs.ts'

export interface PendingSchedule {
  group: string
  name: string
  /** An ARN. */
  target: string
  input?: string
  dueAt: number
}

interface Stored extends PendingSchedule {
  arn: string
  definition: ScheduleInput
  fired?: boolean
}

type Named = { Name: string; GroupName?: string }

/** `lateness` is asked once for each schedule: how many milliseconds after its time it fires. */
export function scheduler(world: WorldContext, sqs: Sqs, lambda: Lambda, lateness: () => number) {
  const groups = new Map<string, Map<string, Stored>>([['default', new Map()]])
  const waiting = new Heap<Stored>()

  function groupOf(name = 'default'): Map<string, Stored> {
    const group = groups.get(name)
    if (!group) throw new ServiceError('ResourceNotFoundException', `Schedule group ${name} does not exist.`, 404)
    return group
  }

  function find({ Name, GroupName }: Named): Stored {
    const schedule = groupOf(GroupName).get(Name)
    if (!schedule) throw new ServiceError('ResourceNotFoundException', `Schedule ${Name} does not exist.`, 404)
    return schedule
  }

  const everySchedule = () => [...groups.values()].flatMap((group) => [...group.values()])

  function remove(schedule: Stored): void {
    groups.get(schedule.group)?.delete(schedule.name)
    waiting.delete(schedule)
  }

  /** Gives the code of the error, if the target refused. */
  function deliver({ arn, target, input, dueAt, definition }: Stored): string | undefined {
    const time = `${new Date(dueAt).toISOString().slice(0, 19)}Z`
    const id = world.uuid()
    const keywords = { 'schedule-arn': arn, 'scheduled-time': time, 'execution-id': id, 'attempt-number': '1' }
    let text = input ?? defaultEvent(id, time, arn)
    for (const [word, value] of Object.entries(keywords)) text = text.replaceAll(`<aws.scheduler.${word}>`, value)

    const { SqsParameters, DeadLetterConfig } = definition.Target
    const toFunction = target.includes(':lambda:')
    const templated = { MessageBody: text, QueueUrl: sqs.urlOf(target.split(':').at(-1) ?? ''), ...SqsParameters }
    try {
      if (toFunction) lambda.enqueue(target, text)
      else sqs.operations.SendMessage(target === UNIVERSAL_SEND ? JSON.parse(text) : templated)
      return undefined
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error
      const code = error.legacyCode ?? error.name
      const request = toFunction ? { FunctionName: target, InvocationType: 'Event', Payload: text } : templated
      deadLetter(DeadLetterConfig?.Arn, target === UNIVERSAL_SEND ? text : JSON.stringify(request), {
        ERROR_CODE: code,
        ERROR_MESSAGE: error.message,
        EXECUTION_ID: id,
        IS_PAYLOAD_TRUNCATED: 'false',
        CONTAINS_INVALID_PAYLOAD: 'false',
        RETRY_ATTEMPTS: '0',
        SCHEDULED_TIME: time,
        SCHEDULE_ARN: arn,
        TARGET_ARN: target,
      })
      return code
    }
  }

  function deadLetter(QueueUrl: string | undefined, MessageBody: string, facts: Record<string, string>): void {
    const MessageAttributes = mapValues(facts, (StringValue) => ({ DataType: 'String', StringValue }))
    try {
      sqs.operations.SendMessage({ QueueUrl, MessageBody, MessageAttributes })
    } catch (error) {
      // With no queue that takes it, Scheduler drops the event.
      if (!(error instanceof ServiceError)) throw error
    }
  }

  const operations = {
    CreateScheduleGroup({ Name }: Named) {
      checkName('Name', Name)
      if (groups.has(Name)) throw new ServiceError('ConflictException', `Schedule group ${Name} already exists.`, 409)
      groups.set(Name, new Map())
      return { ScheduleGroupArn: arnOf('scheduler', `schedule-group/${Name}`) }
    },
    DeleteScheduleGroup({ Name }: Named) {
      if (Name === 'default') throw new ServiceError('ValidationException', 'The default group cannot be deleted.')
      for (const schedule of groupOf(Name).values()) remove(schedule)
      groups.delete(Name)
    },
    CreateSchedule(definition: ScheduleInput) {
      const dueAt = checkedDueAt(definition)
      const { Name: name, GroupName: group = 'default', Target } = definition
      // Even with the same ClientToken.
      if (groupOf(group).has(name)) throw new ServiceError('ConflictException', `Schedule ${name} already exists.`, 409)
      const pending = { group, name, target: Target.Arn, input: Target.Input, dueAt }
      const schedule = { ...pending, arn: arnOf('scheduler', `schedule/${group}/${name}`), definition }
      groupOf(group).set(name, schedule)
      if (definition.State !== 'DISABLED') waiting.set(schedule, Math.max(dueAt, world.now()) + lateness())
      world.observe({ type: 'scheduled', ...pending })
      return { ScheduleArn: schedule.arn }
    },
    GetSchedule(named: Named) {
      const { definition, arn, group } = find(named)
      return { State: 'ENABLED', ...definition, Arn: arn, GroupName: group }
    },
    DeleteSchedule: (named: Named) => remove(find(named)),
    ListSchedules({ GroupName, NamePrefix = '' }: { GroupName?: string; NamePrefix?: string }) {
      const Schedules = (GroupName ? [...groupOf(GroupName).values()] : everySchedule())
        .filter(({ name }) => name.startsWith(NamePrefix))
        .map(({ arn, name, group, target }) => ({ Arn: arn, Name: name, GroupName: group, Target: { Arn: target } }))
      return { Schedules }
    },
  } satisfies Operations

  return {
    operations,
    nextDueAt: () => waiting.firstRank,
    pendingCount: () => waiting.size,

    /** Those that have yet to fire, in the order of their creation. */
    pending(inGroup?: string): PendingSchedule[] {
      return everySchedule()
        .filter(({ group, fired }) => !fired && (inGroup ?? group) === group)
        .map(({ group, name, target, input, dueAt }) => ({ group, name, target, input, dueAt }))
    },

    /** Fires all that are due, each `times` times: Scheduler delivers at least once. */
    fireDue(times: () => number = () => 1): void {
      for (const schedule of waiting.takeUpTo(world.now())) {
        const { group, name, target, input } = schedule
        schedule.fired = true
        if (schedule.definition.ActionAfterCompletion === 'DELETE') remove(schedule)
        for (let left = times(); left > 0; left--) {
          world.observe({ type: 'due', group, name, target, input, error: deliver(schedule) })
        }
      }
    },
  }
}

function defaultEvent(id: string, time: string, arn: string): string {
  const about = { 'detail-type': 'Scheduled Event', source: 'aws.scheduler', account: ACCOUNT, region: REGION }
  return JSON.stringify({ version: '0', id, time, ...about, resources: [arn], detail: '{}' })
}
