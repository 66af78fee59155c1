import { Duration } from 'aws-cdk-lib'
import { Alarm, ComparisonOperator, type IMetric, Metric, Stats, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch'
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions'
import type { ITopic } from 'aws-cdk-lib/aws-sns'
import type { Construct } from 'constructs'
import { LETTER_METRICS, METRIC_NAMESPACE } from '../settings.ts'
import { refuseUnknownKeys } from '../spelling.ts'
import { ALARMS, type AlarmRow, type AlarmThresholds, SWEEP_STOPPED } from './alarm-table.ts'
import type { Consumer } from './consumer.ts'

/** Where alarms go, and the stack that their commands name. */
export interface Pager {
  topic: ITopic
  stackName: string
}

// Object.entries forgets that these keys are those of AlarmThresholds.
const ROWS = Object.entries(ALARMS) as [keyof AlarmThresholds, AlarmRow][]

export function checkThresholds(thresholds: AlarmThresholds = {}, owner: string): void {
  refuseUnknownKeys(thresholds, Object.keys(ALARMS), owner)
  for (const [name, row] of ROWS) {
    const given = thresholds[name] ?? false
    const isCount = typeof row.threshold === 'number'
    if (given === false || (typeof given === typeof row.threshold && !(numberOf(given) <= 0))) continue
    const expected = isCount ? 'a count of 1 or more' : 'a Duration above zero'
    throw new Error(`${owner}.${name} must be ${expected}, or false to leave that alarm out.`)
  }
}

export function createConsumerAlarms(consumer: Consumer, thresholds: AlarmThresholds, pager: Pager) {
  const alarms: Consumer['alarms'] = {}
  for (const [name, row] of ROWS) {
    const threshold = thresholds[name] ?? row.threshold
    const metric = row.metric(consumer)
    if (threshold === false || !metric) continue
    const next = row.next.replace('CONSUMER', consumer.name)
    alarms[name] = page(consumer, `${name}Alarm`, pager, `${consumer.name}: ${row.means}`, next, {
      metric,
      threshold: numberOf(threshold),
      evaluationPeriods: row.periods ?? 1,
      // An hourly figure stands until the next one, so the alarm stays on until someone acts.
      treatMissingData: row.hourly ? TreatMissingData.IGNORE : TreatMissingData.NOT_BREACHING,
    })
  }
  return alarms
}

export function createSweepAlarm(scope: Construct, deployment: string, pager: Pager): Alarm {
  return page(scope, 'SweepStoppedAlarm', pager, SWEEP_STOPPED.means, SWEEP_STOPPED.next, {
    metric: new Metric({
      namespace: METRIC_NAMESPACE,
      metricName: LETTER_METRICS.sweeps,
      dimensionsMap: { Deployment: deployment },
      statistic: Stats.SUM,
      period: Duration.hours(1),
    }),
    threshold: 1,
    comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
    evaluationPeriods: SWEEP_STOPPED.hours,
    treatMissingData: TreatMissingData.BREACHING,
  })
}

interface Condition {
  metric: IMetric
  threshold: number
  comparisonOperator?: ComparisonOperator
  evaluationPeriods: number
  treatMissingData: TreatMissingData
}

function page(scope: Construct, id: string, pager: Pager, means: string, next: string, condition: Condition): Alarm {
  const alarmDescription = `${means} Next, run: reprieve ${next} --stack ${pager.stackName}`
  const alarm = new Alarm(scope, id, { ...condition, alarmDescription })
  alarm.addAlarmAction(new SnsAction(pager.topic))
  return alarm
}

function numberOf(threshold: number | Duration): number {
  return typeof threshold === 'number' ? threshold : threshold.toSeconds()
}
