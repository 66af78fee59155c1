import { afterAll } from 'vitest'
import { localTable } from '../../functions/local-table.ts'
import { connect } from '../../lib/aws/connect.ts'
import { HOST, hostOf } from '../../lib/aws/host.ts'
import { localEnvironment } from '../../lib/local/environment.ts'
import { TABLE } from '../../lib/settings.ts'
import { dynamoInboxContract } from '../ledger/dynamo-inbox-contract.ts'
import { startMoto } from './moto-server.ts'

const { endpoint, stop } = await startMoto()
afterAll(stop)

const { send } = hostOf({ [HOST]: { env: localEnvironment(endpoint) } })
await localTable(endpoint, 'reprieve', TABLE.partitionKey)
await dynamoInboxContract(endpoint, (host) => connect({ ...host, send }, { table: 'reprieve' }, () => 30_000))
