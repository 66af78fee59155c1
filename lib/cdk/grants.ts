import { createHash } from 'node:crypto'
import { CfnOutput } from 'aws-cdk-lib'
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam'
import { CfnAlias, type IFunction } from 'aws-cdk-lib/aws-lambda'
import { StringParameter } from 'aws-cdk-lib/aws-ssm'
import type { Construct } from 'constructs'
import { SCOPE_OUTPUT, type Scope, scopesPath } from '../settings.ts'
import { didYouMean, refuseUnknownKeys } from '../spelling.ts'
import { isIdentity, type ManagedPolicies, managedPolicies } from './managed-policies.ts'
import { commandPermissions, doctorPermissions, type Permission } from './permissions.ts'
import type { GrantOptions } from './props.ts'

const MAX_OUTPUT_DESCRIPTION = 1024

/** A consumer or a watched queue, with what `doctor` needs in order to check it. */
interface Member {
  construct: Construct
  forDoctor: Permission[]
}

interface Operator {
  policies: ManagedPolicies
  /** The consumers of each of its grants. Undefined stands for all. */
  scopes: Scope['consumers'][]
  granted: Set<string>
}

export type Grants = ReturnType<typeof createGrants>

/**
 * People's access to a `Reprieve`. A limited grant may invoke only one alias of the replay function. Lambda tells the
 * function which alias was invoked, and the function holds the request to that alias's scope.
 */
export function createGrants(reprieve: Construct, replayFunction: IFunction, registry: string) {
  const members = new Map<string, Member>()
  const operators = new Map<object, Operator>()
  const deployed = new Map<string, Scope>()
  // A grant may come before its consumers, so their names are checked at synth.
  reprieve.node.addValidation({ validate: unknownNames })

  function add(name: string, member: Member): void {
    members.set(name, member)
    for (const operator of operators.values()) catchUp(operator)
  }

  function read(grantee: IGrantable, options: GrantOptions): Grant {
    const arn = aliasArn('read', consumersIn(options, 'grantRead()'))
    return grant(grantee, commandPermissions(arn))
  }

  function operate(grantee: IGrantable, options: GrantOptions): Grant {
    const consumers = consumersIn(options, 'grantOperate()')
    const identity = grantee.grantPrincipal
    if (!isIdentity(identity)) {
      throw new Error('grantOperate() attaches policies, so it needs an IAM role, user or group. Pass one of those.')
    }
    const operator = operators.get(identity) ?? {
      policies: managedPolicies(reprieve, `Operator${identity.node.addr.slice(-8)}`, identity),
      scopes: [],
      granted: new Set(),
    }
    operators.set(identity, operator)
    operator.scopes.push(consumers)
    catchUp(operator)
    const arn = consumers ? aliasArn('operate', consumers) : replayFunction.functionArn
    return grant(grantee, [...commandPermissions(arn), ...doctorPermissions()])
  }

  /** Grants an operator whichever members its scopes cover and it does not have yet. */
  function catchUp({ policies, scopes, granted }: Operator): void {
    for (const [name, { construct, forDoctor }] of members) {
      if (granted.has(name) || !scopes.some((consumers) => !consumers || consumers.includes(name))) continue
      granted.add(name)
      policies.grant(construct, forDoctor)
    }
  }

  /** Grants with the same scope share an alias. A changed scope gets a new one, so no caller ever has a mix of the two. */
  function aliasArn(access: Scope['access'], consumers: string[] | undefined): string {
    const digest = consumers && createHash('sha256').update(consumers.join()).digest('hex').slice(0, 12)
    const alias = digest ? `${access}-${digest}` : access
    if (!deployed.has(alias)) deploy({ alias, access, consumers })
    return `${replayFunction.functionArn}:${alias}`
  }

  function deploy(scope: Scope): void {
    const { alias, access, consumers } = scope
    const { functionName } = replayFunction
    deployed.set(alias, scope)
    const parameter = new StringParameter(reprieve, `Scope-${alias}`, {
      parameterName: `${scopesPath(registry)}/${alias}`,
      stringValue: JSON.stringify(scope),
    })
    const resource = new CfnAlias(parameter, 'Alias', { name: alias, functionName, functionVersion: '$LATEST' })
    // The function refuses an alias whose scope it cannot find.
    resource.node.addDependency(parameter.node.findChild('Resource'))
    const description = `${SCOPE_OUTPUT}${access} ${consumers?.join(', ') ?? 'every consumer'}`
    new CfnOutput(parameter, 'Function', {
      description: description.slice(0, MAX_OUTPUT_DESCRIPTION),
      value: `${functionName}:${alias}`,
    })
  }

  function unknownNames(): string[] {
    const known = [...members.keys()]
    const named = new Set([...deployed.values()].flatMap(({ consumers = [] }) => consumers))
    return [...named]
      .filter((name) => !known.includes(name))
      .map((name) => `A grant names "${name}", which is not a consumer of this Reprieve. ${didYouMean(name, known)}`)
  }

  return { add, read, operate }
}

/** Sorted, or undefined for all. A mistake here must never widen the grant, so even `consumers: undefined` is refused. */
function consumersIn(options: GrantOptions, method: string): string[] | undefined {
  refuseUnknownKeys(options, ['consumers'], method)
  if (!('consumers' in options)) return undefined
  const { consumers } = options
  if (!Array.isArray(consumers) || consumers.length === 0 || consumers.some((name) => typeof name !== 'string')) {
    throw new Error(`${method}: consumers must list names, such as ['orders']. Leave it out to grant every consumer.`)
  }
  return [...new Set(consumers)].sort()
}

function grant(grantee: IGrantable, permissions: Permission[]): Grant {
  return permissions
    .map(({ actions, resources }) => Grant.addToPrincipal({ grantee, actions, resourceArns: resources }))
    .reduce((all, each) => all.combine(each))
}
