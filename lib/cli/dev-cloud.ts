import { type Cloud, type ConsumerOptions, type Kit, type LocalConsumer, startCloud } from '../local/index.ts'
import { mapValues } from '../message/message.ts'
import { HOUR, SECOND } from '../settings.ts'

export type Examples = Record<
  string,
  { consumer: ConsumerOptions; seed(kit: Kit): Promise<unknown>; samples: unknown[] }
>

/** The first messages are sent this long ago, so that their retries are over by now. */
const HEAD_START_MS = 6 * HOUR

/** A local AWS with a past: `begin` sends its first messages on the virtual clock, and then real time takes over. */
export async function startDevCloud(
  consumers: Record<string, ConsumerOptions>,
  begin: (consumer: LocalConsumer, cloud: Cloud) => Promise<unknown>,
): Promise<Cloud> {
  const cloud = await startCloud({ consumers, startAt: Math.floor(Date.now() / SECOND) * SECOND - HEAD_START_MS })
  try {
    for (const consumer of Object.values(cloud.consumers)) await begin(consumer, cloud)
    await cloud.advance(`${Math.max(0, Date.now() - cloud.now())}ms`)
  } catch (error) {
    await cloud.stop()
    throw error
  }
  cloud.followRealTime()
  return cloud
}

export function startExamples(examples: Examples): Promise<Cloud> {
  const consumers = mapValues(examples, ({ consumer }) => consumer)
  return startDevCloud(consumers, async (consumer, cloud) => {
    const example = examples[consumer.settings.consumer]
    await example?.seed(cloud)
    for (const sample of example?.samples ?? []) {
      await consumer.send(sample)
      await cloud.advance('20m')
    }
  })
}
