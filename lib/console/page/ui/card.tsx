import type { ComponentChildren } from 'preact'
import { count } from './format.ts'
import type { Tone } from './states.tsx'

interface CardProps {
  title: string
  /** Shown at the right of the title. */
  aside?: ComponentChildren
  children: ComponentChildren
}

export function Card({ title, aside, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header class="row">
        <h2>{title}</h2>
        <div class="row push">{aside}</div>
      </header>
      {children}
    </section>
  )
}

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
