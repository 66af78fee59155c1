import { type ErrorSource, field, items, text } from './inspect.ts'

const nameOf = (error: object) => text(error, 'name')

/** Some wrappers keep the server's code only in their message. Others' messages may quote users' text. */
function quotedCode(error: object, pattern: RegExp): string | undefined {
  const quotes = ['DatabaseErrorException', 'BadRequestException', 'PrismaClientUnknownRequestError']
  return quotes.includes(nameOf(error)) ? pattern.exec(text(error, 'message'))?.[1] : undefined
}

/** Prisma 7 names the dialect beside the server's code. */
function prismaNumber(error: object, dialect: string): number | undefined {
  return field(error, 'kind') === dialect ? Number(text(error, 'originalCode')) : undefined
}

/** Prisma 6 does not, so there the server's words tell MySQL from SQL Server. */
function rawQueryNumber(error: object, words: RegExp): number | undefined {
  return words.test(text(error, 'meta.message')) ? Number(text(error, 'meta.code')) : undefined
}

/** From ioredis, or from either of node-redis's classes. */
function isRedisReply(error: object): boolean {
  return nameOf(error) === 'ReplyError' || ['SimpleError', 'ErrorReply'].includes(text(error, 'constructor.name'))
}

/** pg's own errors have no code, so they get one here. Knex puts the SQL and a dash before the message. */
const PG_MESSAGES = {
  PG_CONNECTION_LOST: /(^| - )Connection terminated|is not queryable$/,
  PG_TIMEOUT: /(^| - )(Query read timeout|timeout exceeded when trying to connect|timeout expired)$/,
}

export const DATABASE_ERRORS: ErrorSource[] = [
  {
    name: 'MySQL',
    codes: (error) => [
      (text(error, 'sqlState') || text(error, 'code').startsWith('ER_')) && field(error, 'errno'),
      prismaNumber(error, 'mysql'),
      rawQueryNumber(error, /^(Lock wait timeout|Statement aborted because lock|Deadlock found)/),
      Number(quotedCode(error, /(?:Database error code|Error code|(?:Mysql|Server)Error \{ code): (\d+)/)),
    ],
    locked: [1205, 3572],
    transient: [
      1213, // deadlock
      3024, // statement timeout
      ...[1040, 1053, 4031], // too many connections, shutting down, idle too long
      ...[1290, 1792, 1836], // read-only, as after a failover
      1045, // the password is refused
    ],
  },
  {
    name: 'mysql2',
    // Calls on a connection that was lost earlier have no code.
    codes: (error) => [text(error, 'code') || (field(error, 'fatal') === true && 'fatal')],
    locked: ['ER_LOCK_WAIT_TIMEOUT', 'ER_LOCK_NOWAIT'],
    transient: [
      'ER_LOCK_DEADLOCK',
      'ER_QUERY_TIMEOUT',
      'PROTOCOL_CONNECTION_LOST',
      'PROTOCOL_SEQUENCE_TIMEOUT',
      'ER_ACCESS_DENIED_ERROR',
      'fatal',
    ],
  },
  {
    name: 'PostgreSQL',
    codes: (error) => [
      text(error, 'code'),
      text(error, 'originalCode'),
      text(error, 'meta.code'),
      quotedCode(error, /(?:SQLState: |PostgresError \{ code: \\?")(\w{5})/),
    ],
    locked: ['55P03'],
    transient: [
      '40P01', // deadlock
      '40001', // serialization failure, also Aurora DSQL's conflict at commit
      ...['57014', '25P03', '25P04', '57P05'], // statement, transaction and session timeouts
      ...['57P01', '57P02', '57P03'], // shutting down, crashed, starting up
      '53300', // too many connections
      '25006', // read-only, as after a failover
      /^08[0-9P]{3}$/, // connection exceptions
      ...['28P01', '28000'], // the password or the token is refused
      /^PGRST(00[0-3]|30[13])$/, // PostgREST and Supabase: no database, or the token is refused
    ],
  },
  {
    name: 'pg',
    codes: (error) =>
      Object.entries(PG_MESSAGES).map(
        ([code, words]) => !field(error, 'code') && words.test(text(error, 'message')) && code,
      ),
    transient: Object.keys(PG_MESSAGES),
  },
  {
    name: 'postgres.js',
    codes: (error) => [text(error, 'code')],
    transient: ['CONNECTION_CLOSED', 'CONNECTION_ENDED', 'CONNECTION_DESTROYED', 'CONNECT_TIMEOUT', 'QUERY_TIMEOUT'],
  },
  {
    name: 'SQL Server',
    codes: (error) => [
      (field(error, 'code') === 'EREQUEST' || nameOf(error) === 'RequestError') &&
        (field(error, 'number') ?? field(error, 'originalError.info.number')),
      prismaNumber(error, 'mssql'),
      rawQueryNumber(error, /^(Lock request time out|Transaction \(Process ID)/),
      text(error, 'code'),
    ],
    locked: [1222],
    transient: [
      1205, // deadlock
      3960, // snapshot conflict
      ...[4060, 10928, 10929, 40197, 40501, 40613], // unavailable or throttled
      ...['ETIMEOUT', 'ESOCKET', 'ECONNCLOSED', 'ENOTOPEN', 'ELOGIN'],
    ],
  },
  {
    name: 'Oracle',
    codes: (error) => [
      text(error, 'code'),
      typeof field(error, 'errorNum') === 'number' && `ORA-${`${field(error, 'errorNum')}`.padStart(5, '0')}`,
      field(error, 'isRecoverable') === true && 'isRecoverable',
    ],
    locked: ['ORA-00054', 'ORA-30006'],
    transient: [
      'ORA-00060', // deadlock
      'ORA-08177', // serialization failure
      'ORA-01017', // the password is refused
      ...['ORA-01013', 'NJS-123', 'NJS-040'], // statement, call and pool timeouts
      ...['ORA-03113', 'ORA-03114', 'NJS-500', 'NJS-501', 'NJS-503', 'isRecoverable'], // connection lost
    ],
  },
  {
    name: 'SQLite',
    codes: (error) => [
      field(error, 'code') === 'ERR_SQLITE_ERROR' && field(error, 'errcode'),
      text(error, 'code'),
      text(error, 'originalCode'),
    ],
    // The numbers are node:sqlite's for the same codes.
    locked: [/^SQLITE_(BUSY|LOCKED)(?!_SNAPSHOT)/, 5, 261, 773, 6, 262, 518],
    transient: ['SQLITE_BUSY_SNAPSHOT', 517],
  },
  {
    name: 'MongoDB',
    codes: (error) =>
      nameOf(error).startsWith('Mongo') ? [field(error, 'code'), nameOf(error), ...items(error, 'errorLabels')] : [],
    locked: [112, 24], // WriteConflict, LockTimeout
    transient: [
      50, // MaxTimeMSExpired
      ...[91, 189, 10107, 11600, 11602, 13435, 13436], // shutting down, or a change of primary
      18, // the password is refused
      ...['TransientTransactionError', 'UnknownTransactionCommitResult', 'RetryableWriteError'],
      ...['MongoNetworkError', /^Mongo(ose)?ServerSelectionError$/, 'MongoPoolClearedError'],
      ...['MongoNetworkTimeoutError', 'MongoWaitQueueTimeoutError', 'MongoOperationTimeoutError'],
    ],
  },
  {
    name: 'Redis',
    // The server's code is the first word of the message.
    codes: (error) => [isRedisReply(error) && /^[A-Z]+/.exec(text(error, 'message'))?.[0]],
    transient: ['READONLY', 'LOADING', 'BUSY', 'TRYAGAIN', 'CLUSTERDOWN', 'MASTERDOWN', 'OOM', 'WRONGPASS', 'NOAUTH'],
  },
  {
    name: 'Prisma',
    codes: (error) => [text(error, 'code'), text(error, 'errorCode'), text(error, 'kind')],
    transient: [
      ...['P2034', 'TransactionWriteConflict'], // deadlock or serialization failure
      ...['P1002', 'P1008', 'P2024', 'P2028', 'SocketTimeout'], // connection, query, pool and transaction timeouts
      ...['P1001', 'P1017', 'P2037', 'DatabaseNotReachable', 'ConnectionClosed', 'TooManyConnections'],
      ...['P1000', 'AuthenticationFailed'], // the password is refused
    ],
  },
  {
    name: 'Sequelize, TypeORM, Knex',
    codes: (error) => [nameOf(error)],
    locked: ['SequelizeTimeoutError'], // SQLITE_BUSY
    transient: [
      ...['SequelizeOptimisticLockError', 'OptimisticLockVersionMismatchError'],
      ...['KnexTimeoutError', /^SequelizeConnection\w*Error$/],
    ],
  },
]
