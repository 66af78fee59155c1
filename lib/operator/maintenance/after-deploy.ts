/** `replayAfterDeploy`: tries one letter of each failure group on a new version, and replays the groups that it has fixed. */

import pMap from 'p-map'
import { DAY, MINUTE, type Registration } from '../../settings.ts'
import type { Group } from '../api/status.ts'
import { collect, isComplete } from '../collect/collect.ts'
import { type Deadline, type OperatorContext, ownConsumerNamed, ownConsumers } from '../context.ts'
import { pageOfGroups } from '../counters/summaries.ts'
import { followRun } from '../notices/board.ts'
import { filterOf } from '../query/filter.ts'
import { nextMatches, type Search } from '../query/search.ts'
import { startRun } from '../runs/control.ts'
import type { RunRequest } from '../runs/request.ts'
import { leftIn, storedRuns } from '../runs/state.ts'
import { records } from '../table/records.ts'
import { readLetters, readListed } from '../table/rows.ts'
import { timeOf } from '../wording.ts'
import { countAndPublish } from './collecting.ts'
import { type GroupState, stateAfter } from './trials.ts'

interface Deploy {
  version: string
  noticedAt: number
  /** By id. */
  groups: Record<string, GroupState>
  /** No more letters can come from the old code, and `groups` has all that did. */
  hasAllGroups?: boolean
  isDone?: boolean
}

/** One tick's work on one consumer. */
interface Work {
  context: OperatorContext
  deadline: Deadline
  consumer: Registration
  deploy: Deploy
  /** Letters that first died before this are too old. */
  since: number
}

const ACTOR = 'reprieve'
/** An invocation of the old code can last 15 minutes. */
const OLD_CODE_MS = 16 * MINUTE
const MAX_GROUPS = 500
/** For one group, in one version. */
const MAX_RUNS = 20
const TRIAL_CHOICES = 20
const EACH = { concurrency: 10, stopOnError: false }
/** A run that takes longer goes on by itself. */
const WAIT_SECONDS = 10

const deploys = records<Deploy>('deploy')

/** A stack deploys its consumers together, so they go side by side. One that fails does not hold up the others. */
export async function replayAfterDeploys(context: OperatorContext, deadline: Deadline): Promise<void> {
  await pMap(ownConsumers(context), (consumer) => advanceDeploy(context, deadline, consumer), EACH)
}

/** A version that is rolled back at once may be gone before a tick sees it. Its letters show it, and the work begins anew. */
export async function noticeRollback(context: OperatorContext, _: Deadline, name: string): Promise<void> {
  const seen = ownConsumerNamed(context, name).replayAfterDeploy && (await deploys.read(context, name))
  if (!seen?.value.isDone) return
  const { version, noticedAt } = seen.value
  const isUnseen = (each: Group['versions'][number]) =>
    each.version !== version && Date.parse(each.lastSeen) > noticedAt + OLD_CODE_MS
  const { groups } = await pageOfGroups(context, { where: { consumer: name }, limit: MAX_GROUPS })
  if (!groups.some(({ versions }) => versions.some(isUnseen))) return
  await deploys.replace(context, seen, { version, noticedAt: context.host.now(), groups: {} })
}

/** A run is started before it is recorded, so a crash can only start one more. */
async function advanceDeploy(context: OperatorContext, deadline: Deadline, consumer: Registration): Promise<void> {
  const { name, version, replayAfterDeploy } = consumer
  if (!replayAfterDeploy || !version) return
  const seen = await deploys.read(context, name)
  const deploy = seen?.value.version === version ? seen.value : { version, noticedAt: context.began, groups: {} }
  if (deploy.isDone) return

  const work = { context, deadline, consumer, deploy, since: deploy.noticedAt - replayAfterDeploy.maxAgeMs }
  try {
    if (!deploy.hasAllGroups) await addGroups(work)
    await judgeTrials(work)
    const hasReplayedAll = await replayFixedGroups(work)
    await startTrials(work)
    const isDecided = Object.values(deploy.groups).every(({ is }) => is === 'fixed' || is === 'left')
    deploy.isDone = deploy.hasAllGroups && isDecided && hasReplayedAll
  } finally {
    await deploys.replace(context, seen ?? { name }, deploy)
  }
}

async function addGroups({ context, deadline, consumer, deploy, since }: Work): Promise<void> {
  const { intake } = await collect(context, { deadline: context.budget.slice(), thorough: true, consumers: [consumer] })
  const { countsBehind } = await countAndPublish({ ...context, consumers: [consumer], removed: [] }, deadline)
  const { groups } = await pageOfGroups(context, { where: { consumer: consumer.name }, limit: MAX_GROUPS })
  for (const { id, letters, lastSeen } of groups) {
    if (letters.open > 0 && Date.parse(lastSeen) >= since) deploy.groups[id] ??= { is: 'untried', misses: 0 }
  }
  const ageMs = context.began - deploy.noticedAt
  // A DLQ that cannot be emptied has an alarm of its own.
  deploy.hasAllGroups = ageMs >= (isComplete(intake) && !countsBehind ? OLD_CODE_MS : DAY)
}

function groupsThatAre<Name extends GroupState['is']>({ groups }: Deploy, name: Name) {
  const isSo = (entry: [string, GroupState]): entry is [string, Extract<GroupState, { is: Name }>] =>
    entry[1].is === name
  return Object.entries(groups).filter(isSo)
}

async function judgeTrials({ context, consumer, deploy }: Work): Promise<void> {
  const trials = groupsThatAre(deploy, 'on-trial')
  const letters = await readLetters(
    context,
    trials.map(([, { id }]) => ({ consumer: consumer.name, id })),
  )
  const runs = await storedRuns.readMany(context, [...new Set(trials.map(([, { runId }]) => runId))])
  for (const [group, trial] of trials) {
    const letter = letters.find(({ id }) => id === trial.id)
    const runState = runs.get(trial.runId)?.value.progress.state
    deploy.groups[group] = stateAfter(trial, { version: deploy.version, letter, runState, now: context.host.now() })
  }
}

/** A group gets another run if it has letters that its last did not come to. True once no group needs one. */
async function replayFixedGroups(work: Work): Promise<boolean> {
  const { context, deadline, deploy } = work
  async function isReplayed([group, { runs, runId }]: [string, Extract<GroupState, { is: 'fixed' }>]) {
    if (deadline()) return false
    const last = runId ? (await storedRuns.read(context, runId))?.value.progress : undefined
    if (last?.state === 'running') return false
    if (runs >= MAX_RUNS || (last && last.state !== 'finished')) return true
    const passedOver = last ? leftIn(last) : 0
    if ((await candidatesOf(work, group, { expected: passedOver + 1 })).length <= passedOver) return !deadline()
    const run = await start(work, `Version ${deploy.version} has fixed this group`, { where: whereOf(work, group) })
    deploy.groups[group] = { is: 'fixed', runs: runs + 1, runId: run.runId }
    return false
  }
  return (await pMap(groupsThatAre(deploy, 'fixed'), isReplayed, EACH)).every(Boolean)
}

/** One run takes the trials of all groups. */
async function startTrials(work: Work): Promise<void> {
  const { context, deadline, deploy } = work
  async function choose([group, { misses, isOfNewest, unsent = 0, notBefore = 0 }]: [
    string,
    Extract<GroupState, { is: 'untried' }>,
  ]) {
    if (deadline() || notBefore > context.host.now()) return []
    const candidates = await candidatesOf(work, group, { expected: TRIAL_CHOICES, descending: isOfNewest })
    // A letter that has failed an earlier trial may be poison of its own.
    const rows = (await readListed(context, candidates)).sort((a, b) => a.generation - b.generation)
    const row = rows[unsent % rows.length]
    if (row)
      return [{ group, misses, isOfNewest, unsent, choices: rows.length, id: row.id, generation: row.generation + 1 }]
    if (!deadline()) delete deploy.groups[group]
    return []
  }
  const chosen = (await pMap(groupsThatAre(deploy, 'untried'), choose, EACH)).flat()
  if (chosen.length === 0) return
  // With `asOf`, a letter that someone has replayed meanwhile is left. No failure of one group stops the others.
  const selection = { ids: chosen.map(({ id }) => id), asOf: timeOf(context.began), tolerance: 1 }
  const { runId } = await start(work, `A trial of version ${deploy.version}`, selection)
  for (const { group, ...trial } of chosen) deploy.groups[group] = { is: 'on-trial', ...trial, runId }
}

function whereOf({ since }: Work, group: string) {
  return { group, since: timeOf(since) }
}

async function candidatesOf(work: Work, group: string, from: Search) {
  const { context, deadline, deploy } = work
  const filter = { ...filterOf(context, whereOf(work, group)), afterDeploy: deploy.version }
  return (await nextMatches(context, filter, from, deadline)).candidates
}

async function start({ context, consumer, deploy }: Work, reason: string, selection: Omit<RunRequest, 'action'>) {
  const request = { action: 'replay', by: ACTOR, reason, waitSeconds: WAIT_SECONDS, ...selection } as const
  const run = await startRun({ ...context, principal: ACTOR }, { ...request, afterDeploy: deploy.version })
  await followRun(context, consumer.name, run.runId)
  return run
}
