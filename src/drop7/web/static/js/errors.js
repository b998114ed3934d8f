// The expected failures. Any other error, except an AbortError, is a bug.

/** Invalid input or a refused action. The message is for the user. */
export class UserError extends Error {}

/** The server is running, but a request failed or timed out. Repeating it may succeed. */
export class ServerError extends Error {}

/** The server has stopped or does not respond. */
export class ConnectionError extends Error {}

export const isAbortError = (error) => error?.name === "AbortError";
