import { CreateScheduleCommand, SchedulerClient, type SchedulerClientConfig } from '@aws-sdk/client-scheduler'
import type { SdkCall } from './transport.ts'

export function connect(config: SchedulerClientConfig): SdkCall {
  const scheduler = new SchedulerClient(config)
  return (_createSchedule, input, options) => scheduler.send(new CreateScheduleCommand(input), options)
}
