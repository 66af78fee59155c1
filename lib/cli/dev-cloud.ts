import { type Cloud, type CloudOptions, startCloud } from '../local/index.ts'
import { HOUR, SECOND } from '../settings.ts'

/** What a local AWS has in it, and what has happened there so far. */
export interface Scenario<Name extends string = string> {
  options: CloudOptions<Name>
  /** Sends the first messages. The virtual clock starts six hours ago. */
  play(cloud: Cloud<Name>): Promise<unknown>
  /** Tells the user what to look for. */
  note?: string
}

/** Long enough that the first messages' retries are over by now. */
const HEAD_START_MS = 6 * HOUR

/** Plays a scenario on the virtual clock up to the present. From then on, real time takes over. */
export async function startDevCloud({ options, play }: Scenario): Promise<Cloud> {
  const cloud = await startCloud({ ...options, startAt: Math.floor(Date.now() / SECOND) * SECOND - HEAD_START_MS })
  try {
    await play(cloud)
    await cloud.advance(`${Math.max(0, Date.now() - cloud.now())}ms`)
  } catch (error) {
    await cloud.stop()
    throw error
  }
  cloud.followRealTime()
  return cloud
}
