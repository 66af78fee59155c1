export { handler } from '../../lib/operator/handler.ts'
