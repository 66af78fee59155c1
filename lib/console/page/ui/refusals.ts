/** The replay function refuses in terms of its JSON requests. Someone at the console has only seen screens. */
const REWORDINGS: [RegExp, string][] = [
  [
    /^There is no letter ("[^"]*")(.*?)\. A letter has.*/s,
    'No letter has the id $1$2. Check the address, or search under Letters.',
  ],
  [/It may still be in a DLQ: ask again to collect more\./, 'It may still be in a DLQ. The page keeps looking.'],
  [/^There is no run ("[^"]*").*/s, 'No run has the id $1. Check the address, or look under Runs.'],
  [/^"(runId|id)" must be.*/s, 'That is not an id. Check the address.'],
  [/^"next" .*/s, 'There is no such page. Check the address.'],
  [/^"hours" must be a number/, 'The hours in the address must be a number'],
  [/^"where" has no field/, 'There is no filter'],
  [/^"?where\.(\w+)"?/, 'The filter "$1"'],
  [/\bwhere\.(\w+)/g, '"$1"'],
  [/^"body" /, 'The body '],
  [/^patch\[(\d+)\]\.(\w+)/, 'In operation [$1] of the patch, "$2"'],
  [/^patch\[(\d+)\]/, 'Operation [$1] of the patch'],
  [/send a whole new "body" instead/i, 'open the letter and choose Fix instead'],
  [/raise "tolerance"/, 'raise the tolerance'],
]

export function reworded(text: string): string {
  return REWORDINGS.reduce((words, [pattern, replacement]) => words.replace(pattern, replacement), text)
}

export const wordsFor = (error: Error) => reworded(error.message)
