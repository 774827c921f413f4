/** Sending one request: its address, its deadline, its retries and its errors. */

import { type Deadline, sleep, withDeadline } from "./deadline.js";
import { errorFor, InvalidInput, PermanentError, Unavailable } from "./errors.js";
import type { paths } from "./openapi.js";
import type { BodyOf, CallOptions, QueryOf, ResultOf } from "./types.js";

export interface ClientOptions {
  /** The server's address. By default `AFTERTURN_URL`. */
  url?: string;
  /** By default `AFTERTURN_TOKEN`. */
  token?: string;
  /** Seconds for every call, in place of each operation's default. */
  timeout?: number;
  /** How many times a read or an event is sent again after a transient failure. 2 by default. */
  retries?: number;
  fetch?: typeof fetch;
}

export type Method = "get" | "post" | "put" | "patch" | "delete";
/** The paths that have this method. */
export type Route<M extends Method> = {
  [P in keyof paths]: paths[P][M] extends object ? P : never;
}[keyof paths];

export interface RequestOptions<Operation> extends CallOptions {
  /** Values for the path's placeholders. */
  path?: Record<string, string>;
  query?: QueryOf<Operation>;
  body?: BodyOf<Operation>;
  /** Whether it is safe to send twice. By default only a GET is. */
  idempotent?: boolean;
}

export const DEFAULT_SECONDS = 5;
/** For a call that may ask a model, or wait for the store's write lock. */
export const SLOW_SECONDS = 60;
const FIRST_PAUSE_SECONDS = 0.2;
const LONGEST_PAUSE_SECONDS = 5;

/** An environment variable. Browsers and some edge runtimes have none. */
export function variable(name: string): string | undefined {
  return globalThis.process?.env?.[name]?.trim() || undefined;
}

export class Transport {
  readonly timeout: number | undefined;
  readonly #url: string;
  readonly #token: string;
  readonly #retries: number;
  readonly #fetch: typeof fetch | undefined;

  constructor(options: ClientOptions) {
    const url = (options.url ?? variable("AFTERTURN_URL") ?? "").trim();
    const token = (options.token ?? variable("AFTERTURN_TOKEN") ?? "").trim();
    // Checked here because fetch's own errors quote the address or the header, secrets included.
    if (!/^https?:\/\/[^@?#]+$/i.test(url) || !URL.canParse(url)) {
      throw new InvalidInput(
        "pass `url` or set AFTERTURN_URL, as in http://127.0.0.1:7317, with no password or query",
      );
    }
    if (!/^[ -~]+$/.test(token))
      throw new InvalidInput("pass `token` or set AFTERTURN_TOKEN, as one line of ASCII");
    this.#url = url.replace(/\/+$/, "");
    this.#token = token;
    this.timeout = options.timeout;
    this.#retries = options.retries ?? 2;
    this.#fetch = options.fetch;
  }

  async request<M extends Method, P extends Route<M>>(
    method: M,
    route: P,
    options: RequestOptions<paths[P][M]>,
    defaultSeconds = method === "get" ? DEFAULT_SECONDS : SLOW_SECONDS,
  ): Promise<ResultOf<paths[P][M]>> {
    const url = this.#url + fillPath(route, options.path ?? {}) + queryString(options.query ?? {});
    const init = { method: method.toUpperCase(), body: toJson(options.body) };
    const retries = (options.idempotent ?? method === "get") ? this.#retries : 0;
    const result = await withDeadline(
      options.timeout ?? this.timeout ?? defaultSeconds,
      options.signal,
      (deadline) => retrying(retries, deadline, () => this.#send(url, { ...init, signal: deadline.signal })),
    );
    return result as ResultOf<paths[P][M]>;
  }

  async #send(url: string, init: RequestInit): Promise<unknown> {
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    let response: Response, text: string;
    try {
      // A redirect is not followed, so that the token and the conversation go only to the given address.
      response = await (this.#fetch ?? fetch)(url, { ...init, headers, redirect: "manual" });
      text = await response.text();
    } catch (cause) {
      throw new Unavailable(`cannot reach afterturn at ${this.#url}`, { cause });
    }
    const body = fromJson(text);
    if (!response.ok) throw errorFor(response, body);
    if (body === undefined) {
      throw new PermanentError(`the answer from ${this.#url} is not JSON; is that afterturn's address?`, {
        status: response.status,
      });
    }
    return body;
  }
}

async function retrying<T>(retries: number, deadline: Deadline, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unavailable && failures < retries) || deadline.signal.aborted) throw error;
      // The random part keeps clients that failed together from coming back together.
      const backoff =
        Math.min(FIRST_PAUSE_SECONDS * 2 ** failures, LONGEST_PAUSE_SECONDS) * (0.5 + Math.random() / 2);
      const pause = Math.max(backoff, error.retryAfter ?? 0);
      if (pause >= deadline.secondsLeft()) throw error;
      await sleep(pause, deadline.signal);
    }
  }
}

function fillPath(route: string, values: Record<string, string>): string {
  return route.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = values[name] ?? "";
    // Even when escaped, these would lead to another route.
    if (/^\.{0,2}$|\//.test(value))
      throw new InvalidInput(`${name} must not be empty, "." or "..", or contain "/"`);
    return encodeURIComponent(value);
  });
}

/** A list repeats its parameter. */
function queryString(query: object): string {
  const parameters = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given ?? []].flat()) {
      parameters.append(name, String(value));
    }
  }
  return parameters.size ? `?${parameters}` : "";
}

function toJson(body: unknown): string | undefined {
  try {
    return JSON.stringify(body);
  } catch (cause) {
    throw new InvalidInput("the request cannot be written as JSON", { cause });
  }
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
