import type { ComponentChildren } from 'preact'

export interface Column<Row> {
  head: ComponentChildren
  cell(row: Row): ComponentChildren
  kind?: 'number' | 'fills' | 'clipped'
  /** Left out on a phone. */
  minor?: boolean
}

interface Props<Row> {
  rows: Row[]
  keyOf(row: Row): string
  columns: Column<Row>[]
}

const classOf = ({ kind, minor }: Pick<Column<never>, 'kind' | 'minor'>) =>
  [kind, minor && 'minor'].filter(Boolean).join(' ')

export function Table<Row>({ rows, keyOf, columns }: Props<Row>) {
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th scope="col" class={classOf(column)}>
                {column.head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map((column) => (
                <td class={classOf(column)}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}
