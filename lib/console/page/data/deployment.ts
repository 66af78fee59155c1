import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { StatusAnswer } from '../../../dead-letters/protocol.ts'
import type { Loaded } from './use-loaded.ts'

/** What every screen knows. */
export interface Deployment {
  readOnly: boolean
  status: Loaded<StatusAnswer>
}

export const DeploymentContext = createContext<Deployment>({ readOnly: true, status: { reload() {} } })

export const useDeployment = () => useContext(DeploymentContext)
