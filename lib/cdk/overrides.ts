import type { CfnResource } from 'aws-cdk-lib'

/** A property as the template will have it: what `addPropertyOverride()` set under that name, else `declared`. */
export function overridden<Value>(resource: CfnResource, name: string, declared: Value): Value | undefined {
  // CDK has no public way to read these.
  const overrides = Reflect.get(resource, 'rawOverrides')?.Properties ?? {}
  return name in overrides ? overrides[name] : declared
}
