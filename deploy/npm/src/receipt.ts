import { withDeadline } from "./deadline.js";
import { DeadLettered, DeadlineExceeded, WaitTimeout } from "./errors.js";
import type { components } from "./openapi.js";
import { SLOW_SECONDS, type Transport } from "./transport.js";
import type { CallOptions } from "./types.js";

type Accepted = components["schemas"]["Accepted"];

/** How long the server holds each request: less than the idle limit of the usual proxies. */
const POLL_SECONDS = 20;

/** Says that an event is on the server's disk. */
export class Receipt implements Accepted {
  readonly id: string;
  readonly store: string;
  readonly session: string;
  /** The event's key. */
  readonly event: string;
  readonly #transport: Transport;

  constructor(transport: Transport, accepted: Accepted) {
    this.#transport = transport;
    this.id = accepted.id;
    this.store = accepted.store;
    this.session = accepted.session;
    this.event = accepted.event;
  }

  /** Resolves once the event can be recalled. Rejects with `DeadLettered`, or `WaitTimeout` after 60 s by default. */
  async wait({ timeout = SLOW_SECONDS, signal: cancel }: CallOptions = {}) {
    try {
      return await withDeadline(timeout, cancel, async ({ signal }) => {
        const poll = { path: { id: this.id }, query: { wait: POLL_SECONDS }, timeout: Infinity, signal };
        for (;;) {
          const found = await this.#transport.request("get", "/v1/receipts/{id}", poll);
          if (found.state === "done") return found;
          if (found.state === "dead") throw new DeadLettered(`the event failed: ${found.reasons.join("; ")}`);
        }
      });
    } catch (error) {
      if (!(error instanceof DeadlineExceeded)) throw error;
      throw new WaitTimeout(`the event was not processed within ${timeout} s; it stays queued`);
    }
  }
}
