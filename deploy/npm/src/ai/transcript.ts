/** The messages that the middleware publishes. The server reads the SDK's own format. */

import type { Prompt, ReplyPart } from "./prompts.js";

const KEPT_PARTS = ["text", "file", "tool-call", "tool-result"];

/**
 * The whole conversation, so that it makes up for an earlier publication that failed. `askedAt` dates the user's
 * last message: by that the server tells a "yes" that is published twice from one that was said twice.
 */
export function transcript(prompt: Prompt, reply: ReplyPart[], askedAt: string | number): object[] {
  const asked = prompt.findLast((message) => message.role === "user");
  const said = prompt
    .filter((message) => message.role !== "system")
    .map((message) => (message === asked ? { ...message, at: askedAt } : message));
  const content = reply.filter((part) => KEPT_PARTS.includes(part.type)).map(asInHistory);
  return content.length ? [...said, { role: "assistant", content }] : said;
}

/** A reply has a tool's input as text, and the next prompt as a value. They must match to be stored once. */
function asInHistory(part: ReplyPart): object {
  if (part.type !== "tool-call") return part;
  try {
    return { ...part, input: JSON.parse(part.input) };
  } catch {
    return part;
  }
}

/** ISO 8601 with this machine's offset, so that the server counts "yesterday" from the local date. */
export function localTime(moment: Date): string {
  const minutes = -moment.getTimezoneOffset();
  const clock = new Date(moment.getTime() + minutes * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${clock}${minutes < 0 ? "-" : "+"}${offset}`;
}
