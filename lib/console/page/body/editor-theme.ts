import { HighlightStyle, syntaxHighlighting } from '@codemirror/language'
import { EditorView } from '@codemirror/view'
import { tags } from '@lezer/highlight'

const tint = (colour: string, percent: number) => `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`

/** In the page's own colours, so it follows the theme. */
export const editorTheme = [
  EditorView.cspNonce.of(document.querySelector<HTMLElement>('[nonce]')?.nonce ?? ''),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: 'var(--code-key)' },
      { tag: tags.string, color: 'var(--code-string)' },
      { tag: [tags.number, tags.bool, tags.null], color: 'var(--code-number)' },
    ]),
  ),
  EditorView.theme({
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { font: '12.5px / 1.6 var(--mono)' },
    '.cm-content': { caretColor: 'var(--text)', padding: '8px 0' },
    '.cm-gutters': { background: 'var(--sunken)', color: 'var(--muted)', border: 'none' },
    '.cm-lineNumbers .cm-gutterElement': { minWidth: '36px', paddingRight: '8px' },
    '.cm-line, .cm-deletedChunk': { paddingLeft: '10px' },
    '.cm-deletedChunk': { background: tint('bad', 7) },
    '.cm-tooltip, .cm-panels': {
      background: 'var(--surface)',
      color: 'var(--text)',
      borderColor: 'var(--line-strong)',
    },
    '.cm-button, .cm-textfield': { background: 'var(--surface)', borderColor: 'var(--line-strong)', fontSize: '12px' },
    '.cm-search label': { fontSize: '12px' },
    '.cm-failing': {
      background: tint('bad', 12),
      textDecoration: 'underline wavy var(--bad)',
      textUnderlineOffset: '4px',
    },
    '.cm-failing-note': { color: 'var(--bad)', fontFamily: 'var(--sans)', marginLeft: '14px' },
    '&.cm-merge-a .cm-changedLine': { background: tint('bad', 7) },
    '&.cm-merge-b .cm-changedLine': { background: tint('good', 7) },
    '&.cm-merge-a .cm-changedText, &.cm-merge-b .cm-deletedChunk .cm-deletedText': { background: tint('bad', 14) },
    '&.cm-merge-b .cm-changedText': { background: tint('good', 14) },
    '.cm-collapsedLines': { background: 'var(--sunken)', color: 'var(--muted)' },
  }),
]
