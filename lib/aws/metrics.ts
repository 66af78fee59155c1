import { METRIC_NAMESPACE } from '../settings.ts'
import type { Host } from './host.ts'

/** Publishes to CloudWatch through one log line in its embedded metric format. `units` defaults to `Count`. */
export function publishMetrics(
  host: Host,
  dimensions: Record<string, string>,
  values: Record<string, number>,
  units: Record<string, string> = {},
): void {
  const Metrics = Object.keys(values).map((Name) => ({ Name, Unit: units[Name] ?? 'Count' }))
  if (Metrics.length === 0) return
  const CloudWatchMetrics = [{ Namespace: METRIC_NAMESPACE, Dimensions: [Object.keys(dimensions)], Metrics }]
  host.write(JSON.stringify({ _aws: { Timestamp: host.now(), CloudWatchMetrics }, ...dimensions, ...values }))
}
