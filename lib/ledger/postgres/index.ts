export { type InboxOptions, postgresInbox } from './inbox.ts'
export { INBOX_SCHEMA, pruneInbox } from './schema.ts'
