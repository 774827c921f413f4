/** A user must be named, because a forgotten one would put different people's conversations into one memory. */

import { InvalidInput } from "../errors.js";

/** Null is no user: an agent with only one, or a token that is bound to one. */
export type User = string | number | null;

export function isUser(user: unknown): user is User {
  return user === null || Number.isInteger(user) || (typeof user === "string" && user.trim() !== "");
}

export function missingUser(where: string): InvalidInput {
  return new InvalidInput(`set ${where} to the user's id, or to null if the agent has only one user`);
}
