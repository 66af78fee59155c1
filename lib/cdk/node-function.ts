import { ManagedPolicy, PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam'
import { Architecture, type FunctionProps, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda'
import { LogGroup } from 'aws-cdk-lib/aws-logs'
import type { Construct } from 'constructs'
import { BUNDLE_HANDLER } from '../bundling/bundle.ts'
import { acknowledge } from './exceptions.ts'
import { statementsOf } from './permissions.ts'
import type { Defaults } from './stores.ts'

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
