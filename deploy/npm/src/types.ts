/** Short names for the types that the build generates from the OpenAPI description. */

import type { components, operations } from "./openapi.js";

type Schemas = components["schemas"];

export type Memory = Schemas["Memory"];
export type Recall = Schemas["Recall"];
export type Profile = Schemas["Profile"];
export type Reading = Schemas["Reading"];
export type Feed = Schemas["Feed"];
export type Explanation = Schemas["Explanation"];

/** An operation's JSON body, query parameters and successful result. */
export type BodyOf<Operation> = Operation extends {
  requestBody?: { content: { "application/json": infer Body } };
}
  ? NonNullable<Body>
  : never;
export type QueryOf<Operation> = Operation extends { parameters: { query?: infer Query } }
  ? NonNullable<Query>
  : never;
export type ResultOf<Operation> = Operation extends { responses: infer Responses }
  ? Responses[keyof Responses & (200 | 201 | 202)] extends { content: { "application/json": infer Result } }
    ? Result
    : never
  : never;

export interface CallOptions {
  /** Seconds for the whole call, retries included. */
  timeout?: number;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A method's options: the route's fields, less those that the method takes as arguments. */
export type BodyOptions<Name extends keyof operations, Arguments extends string = never> = CallOptions &
  Omit<BodyOf<operations[Name]>, Arguments>;
export type QueryOptions<Name extends keyof operations, Arguments extends string = never> = CallOptions &
  Omit<QueryOf<operations[Name]>, Arguments>;

export type EventOptions = BodyOptions<"publish", "kind" | "store" | "messages">;
export type RecallOptions = BodyOptions<"recall", "query">;
export type ListOptions = QueryOptions<"list_memories", "cursor" | "limit" | "metadata"> &
  Pick<RecallOptions, "metadata">;
/** In any format that the server accepts, such as OpenAI's, Anthropic's or the Vercel AI SDK's. */
export type Messages = readonly object[];
