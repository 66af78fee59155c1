import { CfnOutput, Duration, RemovalPolicy } from 'aws-cdk-lib'
import { Policy, PolicyStatement, type Role } from 'aws-cdk-lib/aws-iam'
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda'
import { CfnSchedule, ContextAttribute } from 'aws-cdk-lib/aws-scheduler'
import { Construct } from 'constructs'
import { REPLAY_FUNCTION_OUTPUT, replayEnvironment, SWEEP_REQUEST, TICK_REQUEST } from '../settings.ts'
import { createFunction, replayCode } from './function.ts'
import { acknowledge } from './nag-exceptions.ts'
import { invoke, replayPermissions, statementsOf } from './permissions.ts'
import { Schedules } from './schedules.ts'
import type { Defaults, Stores } from './stores.ts'

/** The replay function, and the schedules that call it. */
export class ReplayFunction extends Construct {
  readonly handler: LambdaFunction
  readonly role: Role
  readonly sweep: CfnSchedule
  readonly tick: CfnSchedule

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

    const every = (id: string, rate: string, request: object, description: string) => {
      const schedule = new CfnSchedule(this, id, {
        description,
        groupName: schedules.groupName,
        scheduleExpression: `rate(${rate})`,
        flexibleTimeWindow: { mode: 'OFF' },
        target: { arn: handler.functionArn, roleArn: schedules.role.roleArn, input: JSON.stringify(request) },
      })
      // It first runs as soon as it exists.
      schedule.node.addDependency(schedules, access)
      return schedule
    }
    this.sweep = every(
      'Sweep',
      '1 hour',
      SWEEP_REQUEST,
      'Reprieve: collects dead letters, and publishes how many are unsettled.',
    )
    // It runs all the time, since a consumer that could start it could also send the function any other request.
    this.tick = every(
      'Tick',
      '1 minute',
      { ...TICK_REQUEST, scheduledAt: ContextAttribute.scheduledTime },
      'Reprieve: releases the messages that wait for an incident to end.',
    )

    new CfnOutput(this, 'FunctionName', { description: REPLAY_FUNCTION_OUTPUT, value: handler.functionName })
  }
}
