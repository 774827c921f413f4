export { Client } from "./client.js";
export {
  AfterturnError,
  Conflict,
  DeadLettered,
  DeadlineExceeded,
  Forbidden,
  InvalidInput,
  LimitExceeded,
  NotFound,
  PermanentError,
  StoreDamaged,
  TransientError,
  Unauthorized,
  Unavailable,
  WaitTimeout,
} from "./errors.js";
export type { components, operations, paths } from "./openapi.js";
export type { Receipt } from "./receipt.js";
export type { Store } from "./store.js";
export type { ClientOptions } from "./transport.js";
export type {
  CallOptions,
  EventOptions,
  Explanation,
  Feed,
  ListOptions,
  Memory,
  Messages,
  Profile,
  Reading,
  Recall,
  RecallOptions,
} from "./types.js";
