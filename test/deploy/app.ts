// The example app, less its event source mappings: with one in place, moto fails every SendMessage for want of Docker.
import { CfnEventSourceMapping } from 'aws-cdk-lib/aws-lambda'
import { CfnParameter } from 'aws-cdk-lib/aws-ssm'
import { stack } from '../../bin/app.ts'

for (const mapping of stack.node.findAll().filter(CfnEventSourceMapping.isCfnEventSourceMapping)) {
  const id = stack.resolve(mapping.logicalId)
  mapping.node.scope.node.tryRemoveChild(mapping.node.id)
  // The registration and the replay function's policy refer to the mapping, so something must stand in for it.
  new CfnParameter(stack, id, { name: id, type: 'String', value: 'mapping' }).overrideLogicalId(id)
}
