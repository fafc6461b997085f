/** What a call can throw. */
/** Base of every error of a call. */
export declare class ClientError extends Error {
    name: string;
}
/** The connection could not be made, or was lost. */
export declare class UnreachableError extends ClientError {
}
/** The server did not answer in time. */
export declare class TimedOutError extends ClientError {
}
/** The server said no. `status` is as in HTTP, and `retryAfter` is in seconds. */
export declare class ServiceError extends ClientError {
    status: number;
    retryAfter: number | undefined;
    /** @param {number} status @param {string} detail @param {number} [retryAfter] */
    constructor(status: number, detail: string, retryAfter?: number);
}
/** @param {number} timeout */
export declare function timedOut(timeout: number): TimedOutError;
