import type { Outgoing } from '../../aws/sqs.ts'
import { HOUR, MINUTE, SECOND } from '../../settings.ts'
import { arnOf, type WorldContext } from './account.ts'
import { Heap } from './heap.ts'
import type { QueueSettings } from './queue-settings.ts'
import { invalid, sqsError } from './sqs-rules.ts'

export interface Queued extends Outgoing {
  id: string
  order: number
  sentAt: number
  state: 'delayed' | 'visible' | 'inFlight'
  visibleAt: number
  receiveCount: number
  receivedAt?: number
  firstReceivedAt?: number
  /** Whether its receiver has changed its visibility. */
  held?: boolean
  movedFrom?: string
}

/** A FIFO group, or the whole of a standard queue. */
interface Lane {
  visible: Heap<Queued>
  inFlight: number
}

const MAX_IN_FLIGHT = 120_000

/** One queue's messages through time. Only `messages` takes longer than the logarithm of their number. */
export class Queue {
  readonly name: string
  readonly arn: string
  settings: QueueSettings
  deadLetterQueue?: Queue
  readonly #world: WorldContext
  readonly #messages = new Map<string, Queued>()
  readonly #hidden = new Heap<Queued>()
  readonly #byAge = new Heap<Queued>()
  readonly #lanes = new Map<string | undefined, Lane>()
  readonly #openLanes = new Heap<Lane>()
  readonly #depth = { visible: 0, inFlight: 0, delayed: 0 }
  readonly #recent = new Map<string, Pick<Queued, 'id' | 'order'>>()
  readonly #recentByAge = new Heap<string>()
  #order = 0

  constructor(name: string, settings: QueueSettings, world: WorldContext) {
    this.name = name
    this.arn = arnOf('sqs', name)
    this.settings = settings
    this.#world = world
  }

  send(posted: Outgoing, delaySeconds = this.settings.delaySeconds): Pick<Queued, 'id' | 'order'> {
    const now = this.#catchUp()
    const key = `${this.settings.deduplicatesByGroup ? posted.groupId : ''} ${posted.deduplicationId}`
    const earlier = this.#recent.get(key)
    if (earlier) return earlier

    const receipt = { id: this.#world.uuid(), order: ++this.#order }
    if (this.settings.fifo) {
      this.#recent.set(key, receipt)
      this.#recentByAge.set(key, now)
    }
    const visibleAt = now + delaySeconds * SECOND
    this.#add({ ...posted, ...receipt, sentAt: now, state: 'delayed', visibleAt, receiveCount: 0 })
    this.#world.observe({ type: 'sent', queue: this.name, id: receipt.id, body: posted.body })
    return receipt
  }

  /** Puts back a message that `messages` gave, with its id, its receives and its hold. */
  restore(message: Queued): void {
    this.#add({ ...message, order: ++this.#order })
  }

  receive(most: number, visibilitySeconds = this.settings.visibilitySeconds): Queued[] {
    const now = this.#catchUp()
    const room = Math.min(most, MAX_IN_FLIGHT - this.#depth.inFlight)
    const received: Queued[] = []
    for (let lane = this.#openLanes.first; lane && received.length < room; lane = this.#openLanes.first) {
      for (let message = lane.visible.first; message && received.length < room; message = lane.visible.first) {
        if (this.#redrive(message, now)) continue
        message.receiveCount++
        message.receivedAt = now
        message.firstReceivedAt ??= now
        message.held = false
        this.#move(message, 'inFlight', now + visibilitySeconds * SECOND)
        received.push(message)
      }
    }
    return received
  }

  receiptHandleOf({ id, receiveCount }: Queued): string {
    return `${this.name}/${id}/${receiveCount}`
  }

  changeVisibility(receiptHandle: string, seconds: number): void {
    const now = this.#catchUp()
    const message = this.#holderOf(receiptHandle)
    if (!message) throw invalid('Message does not exist or is not available for visibility timeout change.')
    if (message.state !== 'inFlight') throw sqsError('MessageNotInflight', 'The message is not in flight.')
    const until = now + seconds * SECOND
    // On AWS some time has always passed since the receive, so the last instant is out of reach too.
    if (until >= (message.receivedAt ?? now) + 12 * HOUR) {
      throw invalid(`Value ${seconds} is invalid. Reason: Total VisibilityTimeout is beyond the limit [43200 seconds].`)
    }
    message.held = true
    this.#move(message, 'inFlight', until)
    this.#world.observe({ type: 'held', queue: this.name, id: message.id, until })
  }

  /** An outdated handle deletes nothing, and only a FIFO queue says so. */
  delete(receiptHandle: string): void {
    this.#catchUp()
    const message = this.#holderOf(receiptHandle)
    const stillHere = this.#messages.has(receiptHandle.split('/')[1] ?? '')
    if (this.settings.fifo && stillHere && message?.state !== 'inFlight') {
      throw invalid('The value for parameter ReceiptHandle is invalid. Reason: The receipt handle has expired.')
    }
    if (message) this.#remove(message)
  }

  purge(): void {
    for (const message of this.messages()) this.#remove(message)
  }

  /** All of them, oldest first. Looking is not receiving. */
  messages(): Queued[] {
    this.#catchUp()
    return [...this.#messages.values()]
  }

  size(): number {
    this.#catchUp()
    return this.#messages.size
  }

  depth(): Record<Queued['state'], number> {
    this.#catchUp()
    return { ...this.#depth }
  }

  /** When a receive could next find something. Infinity if the queue is empty. */
  nextDueAt(): number {
    const now = this.#catchUp()
    const canReceive = this.#openLanes.size > 0 && this.#depth.inFlight < MAX_IN_FLIGHT
    return canReceive ? now : this.#hidden.firstRank
  }

  #holderOf(receiptHandle: string): Queued | undefined {
    const [queue, id = '', count] = receiptHandle.split('/')
    if (queue !== this.name || !count) {
      throw sqsError(
        'ReceiptHandleIsInvalid',
        `The input receipt handle "${receiptHandle}" is not a valid receipt handle.`,
      )
    }
    const message = this.#messages.get(id)
    return message?.receiveCount === Number(count) ? message : undefined
  }

  #catchUp(): number {
    const now = this.#world.now()
    for (const key of this.#recentByAge.takeUpTo(now - 5 * MINUTE)) this.#recent.delete(key)
    for (const message of this.#byAge.takeUpTo(now - this.settings.retentionSeconds * SECOND)) {
      this.#remove(message)
      this.#world.observe({ type: 'expired', queue: this.name, id: message.id })
    }
    for (const message of this.#hidden.takeUpTo(now)) this.#move(message, 'visible', message.visibleAt)
    return now
  }

  #redrive(message: Queued, now: number): boolean {
    const target = this.deadLetterQueue
    if (!target || message.receiveCount < (this.settings.redrive?.maxReceiveCount ?? 0)) return false
    this.#remove(message)
    const renewed = this.settings.fifo && { sentAt: now, deduplicationId: message.id }
    target.#add({ ...message, ...renewed, order: ++target.#order, movedFrom: this.arn })
    this.#world.observe({ type: 'redriven', queue: this.name, id: message.id, to: target.name })
    return true
  }

  #add(message: Queued): void {
    this.#messages.set(message.id, message)
    this.#byAge.set(message, message.sentAt)
    this.#count(message, 1)
  }

  #remove(message: Queued): void {
    this.#messages.delete(message.id)
    this.#byAge.delete(message)
    this.#count(message, -1)
  }

  #move(message: Queued, state: Queued['state'], visibleAt: number): void {
    this.#count(message, -1)
    message.state = state
    message.visibleAt = visibleAt
    this.#count(message, 1)
  }

  /** Adds a message to the heaps and counts for its state, or removes it from them. */
  #count(message: Queued, change: 1 | -1): void {
    const key = this.settings.fifo ? message.groupId : undefined
    const lane = this.#lanes.get(key) ?? { visible: new Heap<Queued>(), inFlight: 0 }
    const visible = message.state === 'visible'
    const heap = visible ? lane.visible : this.#hidden
    if (change > 0) heap.set(message, visible ? message.order : message.visibleAt)
    else heap.delete(message)
    this.#depth[message.state] += change
    if (message.state === 'inFlight') lane.inFlight += change

    const blocked = this.settings.fifo && lane.inFlight > 0
    if (lane.visible.size > 0 && !blocked) this.#openLanes.set(lane, lane.visible.firstRank)
    else this.#openLanes.delete(lane)
    if (lane.visible.size + lane.inFlight > 0) this.#lanes.set(key, lane)
    else this.#lanes.delete(key)
  }
}
