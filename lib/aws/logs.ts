import { INCIDENT_METRIC, LETTER_METRICS, METRIC_NAMESPACE } from '../settings.ts'
import type { Host } from './host.ts'

/** Every other metric is a count. */
const IN_SECONDS = [INCIDENT_METRIC, LETTER_METRICS.oldestAge]

export function writeLog(host: Host, level: string, entry: object): void {
  // Under JSON logging, Lambda takes a line with no timestamp for INFO, and drops it if the function logs at WARN.
  host.write(JSON.stringify({ timestamp: new Date(host.now()).toISOString(), level: level.toUpperCase(), ...entry }))
}

/** Publishes to CloudWatch through one log line in its embedded metric format. */
export function publishMetrics(
  host: Host,
  of: { deployment: string; consumer?: string },
  values: Record<string, number>,
) {
  const Metrics = Object.keys(values).map((Name) => ({ Name, Unit: IN_SECONDS.includes(Name) ? 'Seconds' : 'Count' }))
  if (Metrics.length === 0) return
  const dimensions = { Deployment: of.deployment, ...(of.consumer && { Consumer: of.consumer }) }
  const CloudWatchMetrics = [{ Namespace: METRIC_NAMESPACE, Dimensions: [Object.keys(dimensions)], Metrics }]
  host.write(JSON.stringify({ _aws: { Timestamp: host.now(), CloudWatchMetrics }, ...dimensions, ...values }))
}
