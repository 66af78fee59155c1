import type { Operations } from './account.ts'
import { isWhole, ServiceError } from './service-error.ts'

export interface Parameter {
  Name: string
  Value: string
  Type: string
  Version: number
}

type ByPath = { Path: string; Recursive?: boolean; MaxResults?: number; NextToken?: string }

export function ssm() {
  const parameters = new Map<string, Parameter>()

  function find({ Name }: { Name: string }): Parameter {
    const parameter = parameters.get(Name)
    if (!parameter) throw new ServiceError('ParameterNotFound', `Parameter ${Name} not found.`)
    return { ...parameter }
  }

  const operations = {
    PutParameter(input: { Name: string; Value: string; Type?: string; Overwrite?: boolean }) {
      const { Name, Value, Type = 'String', Overwrite } = input
      if (!/^[\w./-]+$/.test(Name) || !isWhole(Buffer.byteLength(Value), 1, 4096)) {
        throw new ServiceError(
          'ValidationException',
          'A parameter has a name of a-z A-Z 0-9 _ . - / and 1 to 4096 bytes.',
        )
      }
      const Version = (parameters.get(Name)?.Version ?? 0) + 1
      if (Version > 1 && !Overwrite) throw new ServiceError('ParameterAlreadyExists', 'The parameter already exists.')
      parameters.set(Name, { Name, Value, Type, Version })
      return { Version }
    },
    GetParameter: (input: { Name: string }) => ({ Parameter: find(input) }),
    GetParameters: ({ Names }: { Names: string[] }) => ({
      Parameters: Names.flatMap((name) => parameters.get(name) ?? []),
      InvalidParameters: Names.filter((name) => !parameters.has(name)),
    }),
    DeleteParameter: (input: { Name: string }) => void parameters.delete(find(input).Name),

    GetParametersByPath({ Path = '', Recursive, MaxResults = 10, NextToken = '' }: ByPath) {
      if (!Path.startsWith('/') || !isWhole(MaxResults, 1, 10)) {
        throw new ServiceError('ValidationException', 'Path must begin with a slash, and MaxResults be 1 to 10.')
      }
      const prefix = Path.replace(/\/?$/, '/')
      const names = [...parameters.keys()]
        .filter((name) => name.startsWith(prefix) && (Recursive || !name.includes('/', prefix.length)))
        .filter((name) => name > NextToken)
        .sort()
      const Parameters = names.slice(0, MaxResults).map((Name) => find({ Name }))
      return { Parameters, NextToken: names.length > MaxResults ? Parameters.at(-1)?.Name : undefined }
    },
  } satisfies Operations

  return { operations }
}
