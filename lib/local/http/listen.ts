import { once } from 'node:events'
import http from 'node:http'
import type { ServiceError } from '../aws/service-error.ts'

export interface HttpRequest {
  method: string
  url: URL
  headers: http.IncomingHttpHeaders
  body: Buffer
}

export interface HttpResponse {
  status: number
  headers?: Record<string, string | undefined>
  body?: string | Buffer
}

/** The server's side of how one service's operations look over HTTP. */
export interface Protocol {
  read(httpRequest: HttpRequest): { operation: string; input: object }
  answer(output: object, operation: string): HttpResponse
  refuse(error: ServiceError): HttpResponse
}

/** With no answer, the connection is dropped. */
export type Serve = (httpRequest: HttpRequest) => Promise<HttpResponse | undefined>

// The largest that any of these services takes in one request is S3's, and a test has no use for more than this.
const MAX_REQUEST_BYTES = 256 * 1024 * 1024

/** Listens on a free port of loopback. */
export async function listen(serve: Serve): Promise<{ endpoint: string; server: http.Server }> {
  // A server that closes an idle connection races with the client that is about to use it.
  const server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const chunks: Buffer[] = []
    let bytes = 0
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length
      if (bytes <= MAX_REQUEST_BYTES) chunks.push(chunk)
    })
    request.on('end', () => {
      answerTo(request, bytes, chunks)
        .then((answer) => (answer ? reply(response, answer) : response.destroy()))
        .catch((error) => reply(response, { status: 500, body: String(error) }))
    })
  })

  async function answerTo({ method = '', url, headers }: http.IncomingMessage, bytes: number, chunks: Buffer[]) {
    // Any web page can send a request to loopback, and by a name of its own it can read the answer too.
    if (headers.origin !== undefined || !/^(127\.0\.0\.1|localhost):\d+$/.test(headers.host ?? '')) {
      return { status: 403, body: 'The local AWS takes no request from a web page, or for another host.' }
    }
    if (bytes > MAX_REQUEST_BYTES) return { status: 413, body: 'The local AWS takes requests of up to 256 MiB.' }
    return serve({ method, url: new URL(`http://${headers.host}${url}`), headers, body: Buffer.concat(chunks) })
  }

  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { endpoint: `http://127.0.0.1:${Object(server.address()).port}`, server }
}

function reply(response: http.ServerResponse, { status, headers = {}, body = '' }: HttpResponse): void {
  const present = Object.entries(headers).filter(([, value]) => value !== undefined)
  response.writeHead(status, { ...Object.fromEntries(present), 'content-length': Buffer.byteLength(body) }).end(body)
}
