import { LIMITS } from '../../../operator/protocol.ts'

export function Reason({ required, change }: { required: boolean; change(reason: string | undefined): void }) {
  return (
    <label class="field grows">
      {required ? 'Reason' : 'Reason (optional)'}
      <input
        required={required}
        maxLength={LIMITS.reasonLength}
        placeholder="Kept in the history"
        onInput={(event) => change(event.currentTarget.value.trim() || undefined)}
      />
    </label>
  )
}

interface AmountProps {
  label: string
  placeholder: string
  min: number
  max: number
  change(amount: number | undefined): void
}

export function Amount({ label, change, ...limits }: AmountProps) {
  return (
    <label class="field">
      {label}
      <input
        type="number"
        step="any"
        {...limits}
        onInput={({ currentTarget: { value } }) => change(value ? Number(value) : undefined)}
      />
    </label>
  )
}
