import { defaultKeymap, history, historyKeymap } from '@codemirror/commands'
import { json } from '@codemirror/lang-json'
import { bracketMatching, indentOnInput } from '@codemirror/language'
import { linter, lintGutter } from '@codemirror/lint'
import { search, searchKeymap } from '@codemirror/search'
import { EditorState, type Extension } from '@codemirror/state'
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view'
import { editorTheme } from './editor-theme.ts'
import { marks } from './marks.ts'
import { syntaxErrorIn } from './syntax.ts'

const jsonLinter = linter(({ state }) => {
  const fault = syntaxErrorIn(state.doc.toString())
  return fault ? [{ from: fault.from, to: fault.to, message: fault.note, severity: 'error' }] : []
})

function common(label: string): Extension {
  return [
    // By default a carriage return would be read as a line break, and written back as a line feed.
    EditorState.lineSeparator.of('\n'),
    EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
    EditorView.lineWrapping,
    lineNumbers(),
    highlightSpecialChars(),
    json(),
    // Only the lines in sight are in the page, so the browser's own search cannot find the rest.
    search({ top: true }),
    keymap.of([...searchKeymap, ...defaultKeymap]),
    marks,
    editorTheme,
  ]
}

export const reading = (label: string): Extension => [common(label), EditorState.readOnly.of(true)]

export function writing(label: string, edit: (text: string) => void): Extension {
  return [
    common(label),
    history(),
    keymap.of(historyKeymap),
    indentOnInput(),
    bracketMatching(),
    jsonLinter,
    lintGutter(),
    EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll('\r\n', '\n')),
    EditorView.updateListener.of(({ docChanged, state }) => docChanged && edit(state.doc.toString())),
  ]
}
