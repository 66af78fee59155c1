import { CloudFormationClient, paginateDescribeStacks } from '@aws-sdk/client-cloudformation'
import { REPLAY_FUNCTION_OUTPUT, SCOPE_OUTPUT } from '../../settings.ts'
import { type Access, configOf } from './clients.ts'
import { explained } from './errors.ts'

export interface Deployment {
  stack: string
  functionName: string
  /** Its aliases, one for each scope that has been granted. `scope` reads like `operate orders, refunds`. */
  aliases: { functionName: string; scope: string }[]
}

/** The replay functions that one stack names in its outputs, or that any stack of the region does. */
export function deployments(access: Access, StackName?: string): Promise<Deployment[]> {
  const client = new CloudFormationClient(configOf(access))
  return explained(access, 'cloudformation:DescribeStacks', StackName ? `the stack ${StackName}` : '*', async () => {
    const found: Omit<Deployment, 'aliases'>[] = []
    const aliases: Deployment['aliases'] = []
    for await (const { Stacks = [] } of paginateDescribeStacks({ client }, { StackName })) {
      for (const { StackName: stack = '', Outputs = [] } of Stacks) {
        for (const { Description = '', OutputValue: functionName = '' } of Outputs) {
          if (Description === REPLAY_FUNCTION_OUTPUT) found.push({ stack, functionName })
          if (Description.startsWith(SCOPE_OUTPUT))
            aliases.push({ functionName, scope: Description.slice(SCOPE_OUTPUT.length) })
        }
      }
    }
    return found.map((each) => ({
      ...each,
      aliases: aliases.filter(({ functionName }) => functionName.startsWith(`${each.functionName}:`)),
    }))
  })
}
