// dynalite has no types.
declare module 'dynalite/*'
