import type { DryRunOutcome, Finding, Obstacle } from '../../../operator/protocol.ts'
import { Badge } from '../ui/labels.tsx'
import { reworded } from '../ui/refusals.ts'
import { letterLink } from '../ui/router.ts'
import type { Tone } from '../ui/states.tsx'

export function explanationOf({ issues, reason }: Finding<DryRunOutcome | Obstacle>): string | undefined {
  return issues?.map(({ path, message }) => `${path}: ${message}`).join('\n') || (reason && reworded(reason))
}

/** Why each of these letters stays as it is. */
export function Findings({ findings }: { findings: Finding<DryRunOutcome | Obstacle>[] }) {
  return (
    <ul class="findings">
      {findings.map((finding) => (
        <li key={finding.id}>
          <a href={letterLink(finding.id)}>
            <code>{finding.id.slice(0, 8)}</code>
          </a>
          <Badge tone={OUTCOMES[finding.outcome].tone}>{OUTCOMES[finding.outcome].label}</Badge>
          <span>{explanationOf(finding)}</span>
        </li>
      ))}
    </ul>
  )
}

export const OUTCOMES: Record<DryRunOutcome | Obstacle, { label: string; tone: Tone; sent?: true }> = {
  'would-run': { label: 'would run', tone: 'good', sent: true },
  done: { label: 'already done', tone: 'busy', sent: true },
  stale: { label: 'stale', tone: 'busy', sent: true },
  invalid: { label: 'still invalid', tone: 'bad' },
  'needs-force': { label: 'force needed', tone: 'warn' },
  'patch-failed': { label: 'patch fails', tone: 'bad' },
  'wrong-status': { label: 'wrong status', tone: 'warn' },
  unchecked: { label: 'schema failed', tone: 'bad' },
  unsendable: { label: 'cannot be sent', tone: 'bad' },
  unconfirmed: { label: 'send not confirmed', tone: 'warn' },
}
