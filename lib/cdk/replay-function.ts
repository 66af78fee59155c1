import { CfnOutput, Duration, RemovalPolicy } from 'aws-cdk-lib'
import { Policy, PolicyStatement, type Role } from 'aws-cdk-lib/aws-iam'
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda'
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler'
import { Construct } from 'constructs'
import { REPLAY_FUNCTION_OUTPUT, replayEnvironment, SWEEP_REQUEST } from '../settings.ts'
import { createFunction, replayCode } from './function.ts'
import { acknowledge } from './nag-exceptions.ts'
import { invoke, replayPermissions, statementsOf } from './permissions.ts'
import { Schedules } from './schedules.ts'
import type { Defaults, Stores } from './stores.ts'

/** The replay function, and the hourly sweep that calls it. */
export class ReplayFunction extends Construct {
  readonly handler: LambdaFunction
  readonly role: Role
  readonly sweep: CfnSchedule

  constructor(scope: Construct, id: string, stores: Stores, defaults: Defaults) {
    super(scope, id)
    // These schedules only wake the function, and are of no use without it.
    const schedules = new Schedules(this, 'Schedules', { label: 'replay', removalPolicy: RemovalPolicy.DESTROY })
    const { handler, role } = createFunction(this, defaults, {
      description: 'Reprieve: lists, replays and discards dead letters. Test it with {} to begin.',
      code: replayCode(this),
      timeout: Duration.minutes(15),
      memorySize: 1024,
      environment: replayEnvironment.write({
        ...stores.settings,
        ...schedules.settings,
        registry: stores.registry,
        retentionDays: defaults.archiveRetention?.toDays().toString(),
      }),
    })
    this.handler = handler
    this.role = role

    const access = new Policy(this, 'Access', {
      roles: [role],
      statements: statementsOf(replayPermissions(stores, schedules)),
    })
    acknowledge(access, 'namedAtRunTime')
    schedules.role.addToPolicy(new PolicyStatement(invoke(handler)))

    this.sweep = new CfnSchedule(this, 'Sweep', {
      description: 'Reprieve: collects dead letters, and publishes how many are unsettled.',
      groupName: schedules.groupName,
      scheduleExpression: 'rate(1 hour)',
      flexibleTimeWindow: { mode: 'OFF' },
      target: { arn: handler.functionArn, roleArn: schedules.role.roleArn, input: JSON.stringify(SWEEP_REQUEST) },
    })
    // The first sweep runs as soon as its schedule exists.
    this.sweep.node.addDependency(schedules, access)

    new CfnOutput(this, 'FunctionName', { description: REPLAY_FUNCTION_OUTPUT, value: handler.functionName })
  }
}
