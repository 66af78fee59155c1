import { count } from './format.ts'
import type { Tone } from './states.tsx'

export interface Figure {
  label: string
  amount: number
  tone: Tone
}

export function Figures({ figures }: { figures: Figure[] }) {
  return (
    <ul class="figures">
      {figures.map(({ label, amount, tone }) => (
        <li key={label} data-tone={amount > 0 ? tone : 'plain'}>
          <strong>{count(amount)}</strong> {label}
        </li>
      ))}
    </ul>
  )
}
