/** What a call can throw. */

/** Base of every error of a call. */
export class ClientError extends Error {
  name = this.constructor.name;
}

/** The connection could not be made, or was lost. */
export class UnreachableError extends ClientError {}

/** The server did not answer in time. */
export class TimedOutError extends ClientError {}

/** The server said no. `status` is as in HTTP, and `retryAfter` is in seconds. */
export class ServiceError extends ClientError {
  /** @param {number} status @param {string} detail @param {number} [retryAfter] */
  constructor(status, detail, retryAfter) {
    super(detail);
    this.status = status;
    this.retryAfter = retryAfter;
  }
}

/** @param {number} timeout */
export function timedOut(timeout) {
  return new TimedOutError(`the server did not answer within ${timeout} s`);
}
