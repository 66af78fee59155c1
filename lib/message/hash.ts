// An import would run all the getters of node:crypto. One of them loads Web Crypto, which slows every cold start.
export const { createHash } = process.getBuiltinModule('node:crypto')
