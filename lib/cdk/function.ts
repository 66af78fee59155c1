import { createHash } from 'node:crypto'
import { existsSync, rmSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { Annotations, Stack, Stage } from 'aws-cdk-lib'
import { ManagedPolicy, PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam'
import {
  Architecture,
  type CfnFunction,
  Code,
  type FunctionProps,
  Function as LambdaFunction,
  Runtime,
} from 'aws-cdk-lib/aws-lambda'
import { LogGroup } from 'aws-cdk-lib/aws-logs'
import type { Construct } from 'constructs'
import { BUNDLE_FILE, BUNDLE_HANDLER, type Bundle, bundle } from '../bundling/bundle.ts'
import type { BundlingOptions } from '../bundling/options.ts'
import { acknowledge } from './nag-exceptions.ts'
import { statementsOf } from './permissions.ts'
import type { Defaults } from './stores.ts'

const REPLAY_FOLDER = join(import.meta.dirname, '../../functions/replay')

// Several consumers, stacks or stages may share an entry.
const bundlesByApp = new WeakMap<Construct, Map<string, Bundle>>()

/** A function that runs a bundle, with a role that starts with nothing but its own logs. */
export function createFunction(
  scope: Construct,
  { logRetention, removalPolicy }: Defaults,
  props: Omit<FunctionProps, 'runtime' | 'handler'>,
) {
  const logGroup = new LogGroup(scope, 'Logs', { retention: logRetention, removalPolicy })
  const writeLogs = { actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: [logGroup.logGroupArn] }
  const role = new Role(scope, 'Role', {
    assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    inlinePolicies: { Logs: new PolicyDocument({ statements: statementsOf([writeLogs]) }) },
  })
  if (props.vpc) {
    role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName('service-role/AWSLambdaVPCAccessExecutionRole'))
    acknowledge(role, 'vpcAccess')
  }
  const handler = new LambdaFunction(scope, 'Function', {
    ...props,
    runtime: Runtime.NODEJS_24_X,
    architecture: props.architecture ?? Architecture.ARM_64,
    handler: BUNDLE_HANDLER,
    logGroup,
    role,
  })
  acknowledge(handler, 'runtime')
  return { handler, role }
}

export function bundledCode(scope: Construct, entry: string, options?: BundlingOptions, architecture?: Architecture) {
  // False for commands that deploy nothing, such as `cdk ls` and `cdk destroy`.
  if (!Stack.of(scope).bundlingRequired) return { code: Code.fromInline('// Not bundled.'), version: 'not-bundled' }

  const bundles = bundlesByApp.get(scope.node.root) ?? new Map<string, Bundle>()
  bundlesByApp.set(scope.node.root, bundles)
  const target = architecture?.name === Architecture.X86_64.name ? 'x86_64' : 'arm64'
  const key = digestOf([resolve(entry), options, target])
  let built = bundles.get(key)
  if (!built) {
    const outdir = join(Stage.of(scope)?.assetOutdir ?? 'cdk.out', `reprieve-${key}`)
    // Otherwise the chunks of an earlier synth would be deployed too.
    rmSync(outdir, { recursive: true, force: true })
    built = bundle(entry, outdir, options, target)
    bundles.set(key, built)
  }
  if (built.advice) Annotations.of(scope).addInfo(built.advice)
  return { code: Code.fromAsset(dirname(built.file)), version: built.version }
}

/** The package ships the replay function bundled. A checkout has only its source. */
export function replayCode(scope: Construct): Code {
  const isBuilt = existsSync(join(REPLAY_FOLDER, BUNDLE_FILE))
  return isBuilt ? Code.fromAsset(REPLAY_FOLDER) : bundledCode(scope, join(REPLAY_FOLDER, 'index.ts')).code
}

/** The start of the hash that names the function's asset or image, else a digest of wherever its code is. */
export function versionOf(resource: CfnFunction): string {
  const code = Stack.of(resource).resolve(resource.code)
  const assetHash = /[0-9a-f]{64}/.exec(JSON.stringify([code.s3Key, code.imageUri]))?.[0]
  return assetHash && !code.s3ObjectVersion ? assetHash.slice(0, 12) : digestOf(code)
}

function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12)
}
