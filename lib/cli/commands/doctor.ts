import { MINUTE, type Registration } from '../../settings.ts'
import { didYouMean } from '../../spelling.ts'
import { inspector } from '../aws/inspect.ts'
import type { Context, TargetFlags } from '../context.ts'
import { type CheckResult, runChecks } from '../doctor/run-checks.ts'
import { smoke } from '../doctor/smoke.ts'
import { EXIT, UsageError } from '../exit.ts'
import { type Column, table } from '../table.ts'
import { connect, type Target } from '../target.ts'
import { type Line, spaced, type Tone, toned } from '../terminal.ts'
import { count } from '../text.ts'

interface DoctorFlags extends TargetFlags {
  smoke?: boolean
  consumer?: string
  wait?: number
}

const TONES: Record<CheckResult['result'], Tone> = { ok: 'green', warning: 'yellow', failed: 'red' }

export async function doctor(context: Context, flags: DoctorFlags): Promise<number> {
  const { terminal } = context
  if (flags.local && !flags.smoke) throw new UsageError('The local AWS cannot drift. With --local, add --smoke.')
  const target = await connect(context, flags)
  const aws = inspector(target.access)
  const registrations = chosen((await target.operate({ action: 'consumers' })).consumers, flags.consumer)

  terminal.progress('Checking…')
  const results = [await collecting(target), ...(flags.local ? [] : await runChecks(aws, registrations))]
  if (flags.smoke) {
    terminal.note(['Sending a probe to each sound consumer. It waits a minute or two, and may set off the DLQ alarms.'])
    const sound = registrations.filter(({ name }) => !results.some((each) => each.consumer === name && hasFailed(each)))
    const probes = await Promise.all(sound.map((each) => smoke(target, aws, each, flags.wait ?? 5 * MINUTE)))
    results.push(...probes.flat())
  }

  const ok = !results.some(hasFailed)
  if (flags.json) terminal.json({ ok, checks: results })
  else terminal.print(reportOf(results, target.title))
  return ok ? EXIT.ok : EXIT.attention
}

const hasFailed = ({ result }: CheckResult) => result === 'failed'

function chosen(registrations: Registration[], consumer: string | undefined): Registration[] {
  const names = registrations.map(({ name }) => name)
  if (names.length === 0)
    throw new Error('No consumer is registered, so no DLQ is collected. Deploy one with addConsumer.')
  if (consumer === undefined) return registrations
  if (!names.includes(consumer))
    throw new UsageError(`There is no consumer "${consumer}". ${didYouMean(consumer, names)}`)
  return registrations.filter(({ name }) => name === consumer)
}

/** Answering takes the replay function through the DLQs, the table and the archive. */
async function collecting({ operate }: Target): Promise<CheckResult> {
  const { problems } = (await operate({ action: 'status' })).intake
  if (problems.length === 0) return { check: 'letters collected', result: 'ok' }
  const fix = 'Give the replay function back what this names. The letters wait in their DLQ for up to 14 days.'
  return { check: 'letters collected', result: 'failed', problem: problems.join(' '), fix }
}

/** A row for each check, and a column for each consumer. */
function reportOf(results: CheckResult[], title: string): Line[] {
  const distinct = <Value>(values: Value[]) => [...new Set(values)]
  const resultOf = (check: string, consumer: string) =>
    results.find((each) => each.check === check && (each.consumer ?? consumer) === consumer)?.result
  const columns = distinct(results.flatMap(({ consumer }) => consumer ?? [])).map(
    (consumer): Column<string> => ({
      title: consumer,
      cell: (check) => resultOf(check, consumer) ?? '-',
      tone: (check) => TONES[resultOf(check, consumer) ?? 'warning'],
    }),
  )
  const checks = distinct(results.map(({ check }) => check))
  const failed = results.filter(hasFailed).length
  return spaced([
    table(checks, [{ title: 'check', cell: (check) => check }, ...columns], Number.POSITIVE_INFINITY),
    ...results
      .filter(({ result }) => result !== 'ok')
      .map(({ consumer, check, result, problem, fix }) => [
        toned(TONES[result], consumer ? `${consumer}: ${check}` : check),
        `  ${problem}`,
        `  Fix: ${fix}`,
      ]),
    [toned('bold', `${title}: ${failed > 0 ? `${count(failed, 'check')} failed.` : 'no check failed.'}`)],
  ])
}
