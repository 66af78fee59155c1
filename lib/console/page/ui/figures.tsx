import { count } from './format.ts'
import type { Tone } from './states.tsx'

export interface Figure {
  label: string
  amount: number
  tone: Tone
  /** Lists what was counted. */
  link?: string
}

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <ul class="figures">
      {figures.map(({ label, amount, tone, link }) => (
        <li key={label} data-tone={amount > 0 ? tone : 'plain'}>
          <strong>{count(amount)}</strong> {link && amount > 0 ? <a href={link}>{label}</a> : label}
        </li>
      ))}
    </ul>
  )
}
