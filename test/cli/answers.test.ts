import { expect, test } from 'vitest'
import { readPages } from '../../lib/cli/answers.ts'

const PAGES = {
  first: { ids: [1], searched: 5, next: 'empty' },
  empty: { ids: [], searched: 7, unread: 2, next: 'last' },
  last: { ids: [2, 3], searched: 1 },
}
const ask = async (soFar) => PAGES[soFar?.next ?? 'first']
const add = (soFar, page) => ({ ...soFar, ids: soFar.ids.concat(page.ids) })

test('pages are read past an empty one to the last, and what each has read is added up', async () => {
  expect(await readPages(ask, add)).toEqual({ ids: [1, 2, 3], searched: 13, unread: 2 })
})

test('a reader that has enough stops, and is told where to go on', async () => {
  expect(await readPages(ask, add, ({ searched }) => searched < 10)).toMatchObject({ ids: [1], next: 'last' })
})
