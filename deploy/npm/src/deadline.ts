import { DeadlineExceeded, InvalidInput } from "./errors.js";

/** A longer delay overflows `setTimeout`, which then fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** The time left for one call, however many requests it takes. */
export interface Deadline {
  /** Aborts when the time is up, or when the caller cancels. */
  signal: AbortSignal;
  secondsLeft(): number;
}

export async function withDeadline<T>(
  seconds: number,
  cancel: AbortSignal | undefined,
  work: (deadline: Deadline) => Promise<T>,
): Promise<T> {
  if (!(seconds > 0)) throw new InvalidInput("timeout must be a number of seconds above 0");
  const end = performance.now() + seconds * 1000;
  const expiry = new AbortController();
  const timer = setTimeout(
    () => expiry.abort(new DeadlineExceeded(`afterturn did not answer within ${seconds} s`)),
    Math.min(seconds * 1000, MAX_DELAY_MS),
  );
  const signal = cancel ? AbortSignal.any([cancel, expiry.signal]) : expiry.signal;
  try {
    return await work({ signal, secondsLeft: () => (end - performance.now()) / 1000 });
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves after the given time, or as soon as the signal aborts. */
export function sleep(seconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, seconds * 1000);
    signal.addEventListener("abort", wake);
  });
}
