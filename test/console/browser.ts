import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']

// Without these, Chromium calls home at every start.
const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]

export const LAPTOP = { width: 1366, height: 768 }
export const PHONE = { width: 390, height: 844 }

export function launchChromium() {
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)))
  const executablePath = process.env.CHROMIUM ?? onPath.find((file) => existsSync(file))
  if (!executablePath) throw new Error('These tests need Chromium. Put it on PATH, or set CHROMIUM to its file.')
  return chromium.launch({ executablePath, args: OFFLINE })
}
