/** Comments, strings and quoted names, in which a word is not a keyword. */
const QUOTED =
  /--.*|\/\*[\s\S]*?\*\/|\bE'(?:[^'\\]|\\[\s\S]|'')*'|'[^']*'|"[^"]*"|(?<!\w)\$([a-z_]\w*|)\$[\s\S]*?\$\1\$/gi
/** A quick test that spares most statements the rest. */
const KEYWORD = /\b(BEGIN|START|COMMIT|END|ROLLBACK|ABORT|PREPARE)\b/i
/** A statement that begins or ends a transaction: its keyword, and what follows. */
const CONTROL =
  /^\s*(BEGIN|START(?=\s+TRANSACTION\b)|COMMIT|END|ROLLBACK|ABORT|PREPARE(?=\s+TRANSACTION\b))\b(?:\s+(?:WORK|TRANSACTION)\b)?([\s\S]*)/i

/** A statement that always fails, with these words in its error. */
export const REFUSE_COMMIT =
  "SELECT concat('The handler must not COMMIT tx. Reprieve commits it, together with the key.')::integer"

/**
 * Rewrites one handler's SQL so that it cannot leave Reprieve's transaction, after which each write would commit by
 * itself. A transaction of the handler's own becomes a savepoint.
 */
export function transactionNester(): (sql: string) => string {
  let depth = 0

  function replacementFor(keyword: string, rest: string): string | undefined {
    if (keyword === 'BEGIN' || keyword === 'START') {
      // PostgreSQL refuses an isolation level that differs from the transaction's, which is better than ignoring it.
      return `SAVEPOINT reprieve_${++depth}${rest && `; SET TRANSACTION ${rest}`}`
    }
    // ROLLBACK TO and COMMIT PREPARED leave this transaction open.
    if (/^(TO|PREPARED)\b/i.test(rest)) return undefined
    const isRollback = keyword === 'ROLLBACK' || keyword === 'ABORT'
    const endsNested = depth > 0 && rest === '' && keyword !== 'PREPARE'
    if (endsNested) return `${isRollback ? 'ROLLBACK TO' : 'RELEASE'} reprieve_${depth--}`
    if (!isRollback) return REFUSE_COMMIT
    // It succeeds, so that a handler can rethrow its own error. What follows lands in a transaction that never commits.
    depth = 0
    return 'ROLLBACK AND CHAIN'
  }

  return (sql) => {
    if (!KEYWORD.test(sql)) return sql
    const unquoted = sql.replace(QUOTED, (quoted) => ' '.repeat(quoted.length))
    return unquoted.replace(/[^;]+/g, (statement, at: number) => {
      const [, keyword, rest = ''] = CONTROL.exec(statement) ?? []
      return (keyword && replacementFor(keyword.toUpperCase(), rest.trim())) ?? sql.slice(at, at + statement.length)
    })
  }
}
