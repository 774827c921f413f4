import type { paths } from "./openapi.js";
import { Store } from "./store.js";
import {
  type ClientOptions,
  type Method,
  type RequestOptions,
  type Route,
  Transport,
  variable,
} from "./transport.js";
import type { BodyOptions, ResultOf } from "./types.js";

/** A client of an afterturn server. It holds nothing that needs closing, and can be shared between requests. */
export class Client {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.#transport = new Transport(options);
  }

  /** A store is created by its first write. */
  store(name = variable("AFTERTURN_STORE") ?? "default"): Store {
    return new Store(this.#transport, name);
  }

  /** Makes a token, such as one that is bound to a user and can be handed to their device. */
  createToken({ timeout, signal, ...body }: BodyOptions<"create_token">) {
    return this.#transport.request("post", "/v1/tokens", { timeout, signal, body });
  }

  /** Calls any route that answers with JSON, for the operations that have no method of their own. */
  request<M extends Method, P extends Route<M>>(
    method: M,
    route: P,
    options: RequestOptions<paths[P][M]> = {},
  ): Promise<ResultOf<paths[P][M]>> {
    return this.#transport.request(method, route, options);
  }
}
