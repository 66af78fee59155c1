import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { bringToLife } from './live.ts'

export const run = (file, args, env) => promisify(execFile)(file, args, { env: { ...process.env, ...env } })

/** Runs a real `cdk deploy` of an app's one stack against moto, and starts its functions. */
export async function deploy(appFile, endpoint, folder) {
  const readJson = (path) => JSON.parse(readFileSync(join(folder, path), 'utf8'))
  function cdk(...args) {
    const app = ['--app', `node --import tsx ${appFile}`, '--output', join(folder, 'cdk.out')]
    return run('node_modules/.bin/cdk', [...args, ...app, '--no-notices'], {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      // moto knows a template's URL for one of its own only by this name.
      AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: endpoint.replace('127.0.0.1', 'localhost'),
      CDK_S3_FORCE_PATH_STYLE: '1',
      CDK_HOME: folder,
    })
  }
  await cdk('bootstrap', 'aws://123456789012/us-east-1')
  await cdk('deploy', '--method', 'direct', '--require-approval', 'never', '--outputs-file', join(folder, 'out.json'))
  const [[name, outputs]] = Object.entries(readJson('out.json'))
  return { outputs, live: await bringToLife(endpoint, readJson(`cdk.out/${name}.template.json`), folder) }
}
