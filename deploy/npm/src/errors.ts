/** The errors, named as in Python. A transient one is worth another try; a permanent one never is. */

interface Details {
  status?: number;
  code?: string;
  retryAfter?: number;
  cause?: unknown;
}

export class AfterturnError extends Error {
  /** The HTTP status, if there was a response. */
  readonly status?: number;
  /** The server's error code, such as `other_user`. */
  readonly code?: string;
  /** How many seconds the server asked the caller to wait. */
  readonly retryAfter?: number;

  constructor(message: string, { status, code, retryAfter, ...options }: Details = {}) {
    super(message, options);
    this.name = new.target.name;
    this.status = status;
    this.code = code;
    this.retryAfter = retryAfter;
  }
}

export class TransientError extends AfterturnError {}
/** The server is unreachable, overloaded or failing. */
export class Unavailable extends TransientError {}
/** The call's `timeout` passed. A write may have been applied even so. */
export class DeadlineExceeded extends TransientError {}
/** An event was still pending when the wait ended. It stays queued. */
export class WaitTimeout extends TransientError {}
/** The store changed while the request was being handled. */
export class Conflict extends TransientError {}

export class PermanentError extends AfterturnError {}
export class InvalidInput extends PermanentError {}
export class LimitExceeded extends InvalidInput {}
/** The token is missing, unknown, revoked or expired. */
export class Unauthorized extends PermanentError {}
/** The token does not cover this store, level or user. */
export class Forbidden extends PermanentError {}
export class NotFound extends PermanentError {}
/** The server accepted an event, and then failed to process it. */
export class DeadLettered extends PermanentError {}
export class StoreDamaged extends PermanentError {}

const BY_CODE = new Map([
  ["dead_lettered", DeadLettered],
  ["store_damaged", StoreDamaged],
  ["wait_timeout", WaitTimeout],
]);
const BY_STATUS = new Map([
  [401, Unauthorized],
  [403, Forbidden],
  [404, NotFound],
  [408, Unavailable],
  [409, Conflict],
  [413, LimitExceeded],
  [422, InvalidInput],
  [429, Unavailable],
]);

/** The error for a response that is not a success. It may be a proxy's, with any body. */
export function errorFor({ status, headers }: Response, body: unknown): AfterturnError {
  const fault = (body as { error?: { code?: string; message?: string } } | undefined)?.error;
  const Kind =
    BY_CODE.get(fault?.code ?? "") ?? BY_STATUS.get(status) ?? (status >= 500 ? Unavailable : PermanentError);
  const hint = status < 400 ? ", a redirect, which is not followed; use the final address as `url`" : "";
  return new Kind(fault?.message ?? `the server answered with status ${status}${hint}`, {
    status,
    code: fault?.code,
    retryAfter: Number(headers.get("retry-after")) || undefined,
  });
}
