// Evaluates synthesized alarms as CloudWatch's documentation says, over the metrics of a run on the test kit.
const MINUTE = 60_000

/** The data points in the functions' log lines. */
export function publishedBy(cloud) {
  return cloud.logs().flatMap(({ line }) =>
    (line._aws?.CloudWatchMetrics ?? []).flatMap(({ Namespace, Dimensions: [keys], Metrics }) =>
      Metrics.map(({ Name }) => ({
        Namespace,
        MetricName: Name,
        // The kit has a deployment name of its own.
        dimensions: keys.filter((key) => key !== 'Deployment').map((key) => `${key}=${line[key]}`),
        at: line._aws.Timestamp,
        value: line[Name],
      })),
    ),
  )
}

const STATISTICS = { Sum: (values) => values.reduce((a, b) => a + b), Maximum: (values) => Math.max(...values) }

/** The minutes after `start` at whose end the alarm is on. Its window slides by the minute. */
export function minutesInAlarm(alarm, points, start, end) {
  const { Namespace, MetricName, Period, Statistic, Threshold, EvaluationPeriods, TreatMissingData } = alarm
  const dimensions = alarm.Dimensions.filter(({ Name }) => Name !== 'Deployment').map((d) => `${d.Name}=${d.Value}`)
  const own = points.filter(
    (point) =>
      point.Namespace === Namespace && point.MetricName === MetricName && `${point.dimensions}` === `${dimensions}`,
  )
  const breaches = (value) =>
    alarm.ComparisonOperator === 'LessThanThreshold' ? value < Threshold : value >= Threshold

  const minutes = []
  let isOn = false
  for (let now = start + MINUTE; now <= end; now += MINUTE) {
    const periods = Array.from({ length: EvaluationPeriods }, (_, back) => {
      const until = now - back * Period * 1000
      const values = own.filter(({ at }) => at < until && at >= until - Period * 1000).map(({ value }) => value)
      return values.length > 0 ? breaches(STATISTICS[Statistic](values)) : undefined
    })
    const breaching = periods.filter((each) => each ?? TreatMissingData === 'breaching').length
    const keepsState = TreatMissingData === 'ignore' && periods.every((each) => each === undefined)
    if (!keepsState) isOn = breaching >= (alarm.DatapointsToAlarm ?? EvaluationPeriods)
    if (isOn) minutes.push((now - start) / MINUTE)
  }
  return minutes
}
