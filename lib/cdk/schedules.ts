import { Aws, Fn, RemovalPolicy, Stack } from 'aws-cdk-lib'
import { PolicyDocument, type PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam'
import type { IKey } from 'aws-cdk-lib/aws-kms'
import { CfnScheduleGroup } from 'aws-cdk-lib/aws-scheduler'
import { Construct } from 'constructs'

export interface SchedulesProps {
  /** Starts the group's name. */
  readonly label: string
  readonly removalPolicy: RemovalPolicy
  /** What the role may do. They are inline, so that a retained role keeps them. */
  readonly statements?: PolicyStatement[]
  /** What the schedules' inputs are kept under. */
  readonly key?: IKey
}

/** A schedule group, and the role with which Scheduler delivers its schedules. */
export class Schedules extends Construct {
  readonly groupName: string
  readonly groupArn: string
  /** Matches every schedule of the group. */
  readonly scheduleArns: string
  readonly role: Role
  readonly key?: IKey

  constructor(scope: Construct, id: string, props: SchedulesProps) {
    super(scope, id)
    const { label, statements, key } = props
    this.key = key
    // A group that outlived the rollback of its own creation would block the next deploy, and cannot be imported.
    const removalPolicy =
      props.removalPolicy === RemovalPolicy.RETAIN ? RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE : props.removalPolicy
    const stack = Stack.of(this)
    // A group outlives its stack. Its name ends in part of the stack's id, so that a new stack does not collide with it.
    const stackSuffix = Fn.select(0, Fn.split('-', Fn.select(2, Fn.split('/', Aws.STACK_ID))))
    this.groupName = `${label.slice(0, 46)}-${this.node.addr.slice(-8)}-${stackSuffix}`
    const arnOf = (resource: string, resourceName: string) =>
      stack.formatArn({ service: 'scheduler', resource, resourceName })
    this.groupArn = arnOf('schedule-group', this.groupName)
    this.scheduleArns = arnOf('schedule', `${this.groupName}/*`)
    new CfnScheduleGroup(this, 'Group', { name: this.groupName }).applyRemovalPolicy(removalPolicy)

    const conditions = { StringEquals: { 'aws:SourceAccount': stack.account, 'aws:SourceArn': this.groupArn } }
    this.role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('scheduler.amazonaws.com', { conditions }),
      inlinePolicies: statements && { Deliver: new PolicyDocument({ statements }) },
    })
    this.role.applyRemovalPolicy(removalPolicy)
  }

  get settings() {
    return { scheduleGroup: this.groupName, schedulerRoleArn: this.role.roleArn }
  }
}
