import { render } from 'preact'
import { App } from './app.tsx'
import { takeToken } from './data/api.ts'

takeToken()
// A new run's link, opened over the last run's page on the same port, changes only the fragment.
addEventListener('hashchange', () => location.reload())
addEventListener('popstate', takeToken)
render(<App />, document.body)
