import {
  CreateScheduleCommand,
  DeleteScheduleCommand,
  GetScheduleCommand,
  SchedulerClient,
  type SchedulerClientConfig,
} from '@aws-sdk/client-scheduler'
import type { SdkCall } from './transport.ts'

export function connect(config: SchedulerClientConfig): SdkCall {
  const scheduler = new SchedulerClient(config)
  return (operation, input, options) => {
    switch (operation) {
      case 'CreateSchedule':
        return scheduler.send(new CreateScheduleCommand(input), options)
      case 'GetSchedule':
        return scheduler.send(new GetScheduleCommand(input), options)
      case 'DeleteSchedule':
        return scheduler.send(new DeleteScheduleCommand(input), options)
      default:
        throw new Error(`Reprieve does not call Scheduler's ${operation}.`)
    }
  }
}
