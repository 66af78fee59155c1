interface Attempted {
  /** The IAM action, such as `lambda:InvokeFunction`. */
  action: string
  resource: string
  profile?: string
}

const signIn = ({ profile }: Attempted) => `aws sso login${profile ? ` --profile ${profile}` : ''}`

/** Each is matched against an error's name, code and message. The first that matches says what to do. */
const FIXES: [RegExp, (attempted: Attempted) => string][] = [
  [
    /Region is missing/,
    ({ profile }) =>
      `No AWS region is set${profile ? `, or there is no profile "${profile}"` : ''}. ` +
      'Pass --region, or set AWS_REGION. To try the command with no account, run "reprieve dev" and pass --local.',
  ],
  [
    /ExpiredToken|TokenProviderError|(token|session).* (is|has) expired/i,
    (attempted) => `Your AWS credentials have expired. Renew them, for example with "${signIn(attempted)}".`,
  ],
  [
    /CredentialsProviderError/,
    (attempted) =>
      `No AWS credentials were found${attempted.profile ? ` for the profile "${attempted.profile}"` : ''}. ` +
      `Pass --profile, run "${signIn(attempted)}", or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. ` +
      'To try the command with no account, run "reprieve dev" and pass --local.',
  ],
  [
    /UnrecognizedClient|InvalidClientTokenId|InvalidSignature|SignatureDoesNotMatch/,
    () => 'AWS does not accept these credentials. Check them with "aws sts get-caller-identity", or pass --profile.',
  ],
  [
    /AccessDenied|not authorized/,
    ({ action, resource }) =>
      `You lack the permission ${action} on ${resource}. Have it added to your role, or pass another --profile.` +
      (action.startsWith('cloudformation:') ? ' With --function NAME, no stack is looked up.' : ''),
  ],
  [
    /ResourceNotFound|QueueDoesNotExist|NonExistentQueue|does not exist/,
    ({ resource }) => `AWS cannot find ${resource}. Check its name, --region and --profile.`,
  ],
  [
    /TimeoutError|ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH/,
    ({ action }) => `AWS did not answer ${action}. Check your network, --region and AWS_ENDPOINT_URL.`,
  ],
]

/** Makes a request. If it fails, the error says what to do, and then what the SDK said. */
export async function explained<Output>(
  { profile }: { profile?: string },
  action: string,
  resource: string,
  request: () => Promise<Output>,
): Promise<Output> {
  try {
    return await request()
  } catch (error) {
    const { name, code, message } = Object(error)
    const [, fix] = FIXES.find(([sign]) => sign.test(`${name} ${code} ${message}`)) ?? []
    const advice = fix?.({ action, resource, profile }) ?? `${action} failed on ${resource}.`
    throw new Error(`${advice} (${name}: ${message || code})`, { cause: error })
  }
}

/** Whether an error of `explained` says that the thing asked about does not exist. */
export function isMissing(error: unknown): boolean {
  return /ResourceNotFound|QueueDoesNotExist|NonExistentQueue/.test(Object(Object(error).cause).name)
}
