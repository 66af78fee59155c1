import { SECOND } from '../../settings.ts'
import type { Operations, WorldContext } from './account.ts'
import { ServiceError } from './service-error.ts'

/** About how long Lambda takes to enable or disable a mapping. Here deliveries start or stop at once all the same. */
const TRANSITION_MS = 10 * SECOND

/** Whether each mapping is enabled. The pollers ask before they receive. */
export function eventSourceMappings(world: WorldContext) {
  const mappings = new Map<string, { enabled: boolean; busyUntil: number }>()

  function find(UUID: string) {
    const mapping = mappings.get(UUID)
    if (!mapping) throw new ServiceError('ResourceNotFoundException', `There is no event source mapping ${UUID}.`, 404)
    return mapping
  }

  function describe(UUID: string) {
    const { enabled, busyUntil } = find(UUID)
    return { UUID, State: `${enabled ? 'Enabl' : 'Disabl'}${busyUntil > world.now() ? 'ing' : 'ed'}` }
  }

  const operations = {
    GetEventSourceMapping: ({ UUID }: { UUID: string }) => describe(UUID),
    UpdateEventSourceMapping({ UUID, Enabled }: { UUID: string; Enabled: boolean }) {
      if (find(UUID).busyUntil > world.now()) {
        throw new ServiceError('ResourceInUseException', 'The event source mapping is being updated.')
      }
      mappings.set(UUID, { enabled: Enabled, busyUntil: world.now() + TRANSITION_MS })
      return describe(UUID)
    },
  } satisfies Operations

  return {
    operations,
    create: (id: string) => void mappings.set(id, { enabled: true, busyUntil: 0 }),
    isEnabled: (id: string) => find(id).enabled,
  }
}
