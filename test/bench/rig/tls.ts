import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { createServer } from 'node:tls'
import { generate } from 'selfsigned'
import { scratchFolder } from './scratch.ts'

const LOOPBACK = '127.0.0.1'

/** Serves a loopback endpoint over TLS too. `env` sends a process's AWS clients there, and has it trust the certificate. */
export async function overTls(endpoint: string) {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: LOOPBACK }] }]
  const { private: key, cert } = await generate(undefined, { keySize: 2048, algorithm: 'sha256', extensions })
  const certificateFile = join(scratchFolder(), 'certificate.pem')
  writeFileSync(certificateFile, cert)

  const server = createServer({ key, cert, noDelay: true }, (client) => {
    const backEnd = connect({ host: LOOPBACK, port: Number(new URL(endpoint).port), noDelay: true })
    // A function's process is killed, which resets its connections.
    pipeline(client, backEnd, client, () => {})
  })
  await once(server.listen(0, LOOPBACK), 'listening')
  return {
    env: { AWS_ENDPOINT_URL: `https://${LOOPBACK}:${server.address().port}`, NODE_EXTRA_CA_CERTS: certificateFile },
    close: () => server.close(),
  }
}
