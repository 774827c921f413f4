/** The operations on one store. Their options are the fields of the HTTP API, under the same names. */

import { withoutFileContents } from "./attachments.js";
import { withDeadline } from "./deadline.js";
import { Receipt } from "./receipt.js";
import { DEFAULT_SECONDS, SLOW_SECONDS, type Transport } from "./transport.js";
import type {
  BodyOptions,
  CallOptions,
  EventOptions,
  ListOptions,
  Messages,
  QueryOptions,
  RecallOptions,
} from "./types.js";

type Paging = "cursor" | "limit";

export class Store {
  readonly #transport: Transport;

  constructor(
    transport: Transport,
    readonly name: string,
  ) {
    this.#transport = transport;
  }

  /** Publishes a turn, or the whole transcript. Resolves once it is on the server's disk. */
  turnEnd(messages: Messages, options: EventOptions = {}) {
    return this.#publish("turn_end", messages, options);
  }

  /** Publishes the messages that the agent is about to discard. */
  compaction(messages: Messages, options: EventOptions = {}) {
    return this.#publish("compaction", messages, options);
  }

  /** Says that a session has gone quiet, optionally with its `outcome`. */
  idle(messages: Messages = [], options: EventOptions = {}) {
    return this.#publish("idle", messages, options);
  }

  /** Publishes a past conversation. It waits behind live work. */
  async ingest(messages: Messages, options: BodyOptions<"ingest", "messages"> = {}) {
    const request = { ...this.#inBody(event(messages, options)), idempotent: true };
    return new Receipt(
      this.#transport,
      await this.#transport.request("post", "/v1/stores/{store}/ingest", request),
    );
  }

  /** What bears on a query. `context` is the block to put in a prompt. */
  recall(query: string, options: RecallOptions = {}) {
    const request = { ...this.#inBody({ ...options, query }), idempotent: true };
    const seconds = options.answer || options.effort === "high" ? SLOW_SECONDS : DEFAULT_SECONDS;
    return this.#transport.request("post", "/v1/stores/{store}/recall", request, seconds);
  }

  /** Who a user is and what they want, without a query. */
  profile(options: QueryOptions<"profile"> = {}) {
    return this.#transport.request("get", "/v1/stores/{store}/profile", this.#inQuery(options));
  }

  /** A memory with the messages that it came from, or a message with its neighbours. */
  read(id: string, options: QueryOptions<"source"> = {}) {
    return this.#transport.request(
      "get",
      "/v1/stores/{store}/memories/{id}/source",
      this.#inQuery(options, id),
    );
  }

  /** A memory's evidence, checks and history. */
  why(id: string, options: QueryOptions<"why"> = {}) {
    return this.#transport.request("get", "/v1/stores/{store}/memories/{id}/why", this.#inQuery(options, id));
  }

  /** The active memories; with `all`, those of every status. */
  list({ metadata, ...others }: ListOptions = {}) {
    const options = { ...others, metadata: metadata && JSON.stringify(metadata) };
    return this.#allPages(options, (page) =>
      this.#transport.request("get", "/v1/stores/{store}/memories", this.#inQuery({ ...options, ...page })),
    );
  }

  /** The sessions, most recently active first. */
  sessions(options: QueryOptions<"sessions", Paging> = {}) {
    return this.#allPages(options, (page) =>
      this.#transport.request("get", "/v1/stores/{store}/sessions", this.#inQuery({ ...options, ...page })),
    );
  }

  users(options: CallOptions = {}) {
    return this.#allPages(options, (page) =>
      this.#transport.request("get", "/v1/stores/{store}/users", this.#inQuery({ ...options, ...page })),
    );
  }

  /** A digest of the store or of one session, in Markdown. */
  summary(options: QueryOptions<"summary"> = {}) {
    return this.#transport.request("get", "/v1/stores/{store}/summary", this.#inQuery(options));
  }

  /** What held of an entity, and when. */
  timeline(entity: string, options: QueryOptions<"timeline", "entity"> = {}) {
    return this.#transport.request(
      "get",
      "/v1/stores/{store}/timeline",
      this.#inQuery({ ...options, entity }),
    );
  }

  /** What happened to memories and skills after `cursor`, oldest first. Poll with the result's `cursor`. */
  changes(cursor?: string, options: QueryOptions<"changes", "cursor"> = {}) {
    return this.#transport.request(
      "get",
      "/v1/stores/{store}/changes",
      this.#inQuery({ ...options, cursor }),
    );
  }

  /** Stores one memory, in these words, at once. */
  remember(content: string, options: BodyOptions<"remember", "content"> = {}) {
    return this.#transport.request(
      "post",
      "/v1/stores/{store}/remember",
      this.#inBody({ ...options, content }),
    );
  }

  /** Replaces the given fields of a memory, and keeps its id. Null removes its tags, metadata or expiry. */
  update(id: string, options: BodyOptions<"update">) {
    return this.#transport.request("patch", "/v1/stores/{store}/memories/{id}", this.#inBody(options, id));
  }

  /** Applies a correction, such as "We use pnpm, not npm." */
  feedback(text: string, options: BodyOptions<"feedback", "text"> = {}) {
    return this.#transport.request("post", "/v1/stores/{store}/feedback", this.#inBody({ ...options, text }));
  }

  /** Archives a memory: with `user`, only one of theirs. */
  forget(id: string, options: QueryOptions<"forget"> = {}) {
    return this.#transport.request("delete", "/v1/stores/{store}/memories/{id}", this.#inQuery(options, id));
  }

  /** Keeps a memory in every block, whatever the query. */
  pin(id: string, options: BodyOptions<"pin"> = {}) {
    return this.#transport.request("post", "/v1/stores/{store}/memories/{id}/pin", this.#inBody(options, id));
  }

  unpin(id: string, options: BodyOptions<"unpin"> = {}) {
    return this.#transport.request(
      "post",
      "/v1/stores/{store}/memories/{id}/unpin",
      this.#inBody(options, id),
    );
  }

  /** Removes a user, a session, a memory or a message for good. */
  erase(options: BodyOptions<"erase">) {
    return this.#transport.request("post", "/v1/stores/{store}/erase", this.#inBody(options));
  }

  async #publish(kind: "turn_end" | "compaction" | "idle", messages: Messages, options: EventOptions) {
    const request = {
      ...this.#inBody({ ...event(messages, options), kind, store: this.name }),
      idempotent: true,
    };
    return new Receipt(
      this.#transport,
      await this.#transport.request("post", "/v1/events", request, DEFAULT_SECONDS),
    );
  }

  /** The items of every page, under one deadline. */
  #allPages<Item>(
    { timeout, signal: cancel }: CallOptions,
    readPage: (
      page: CallOptions & { cursor?: string; limit: number },
    ) => Promise<{ items: Item[]; cursor: string | null }>,
  ): Promise<Item[]> {
    return withDeadline(timeout ?? this.#transport.timeout ?? DEFAULT_SECONDS, cancel, async ({ signal }) => {
      const items: Item[] = [];
      let cursor: string | undefined;
      do {
        const page = await readPage({ cursor, limit: 1000, timeout: Infinity, signal });
        items.push(...page.items);
        cursor = page.cursor ?? undefined;
      } while (cursor);
      return items;
    });
  }

  #inBody<Options extends CallOptions>({ timeout, signal, ...body }: Options, id = "") {
    return { timeout, signal, body, path: { store: this.name, id } };
  }

  #inQuery<Options extends CallOptions>({ timeout, signal, ...query }: Options, id = "") {
    return { timeout, signal, query, path: { store: this.name, id } };
  }
}

/** The id is chosen before the first attempt, so that the server can tell a retry from a turn that was repeated. */
function event(messages: Messages, options: EventOptions) {
  const sent = withoutFileContents(messages) as Record<string, unknown>[];
  return { ...options, id: options.id ?? crypto.randomUUID(), messages: sent };
}
