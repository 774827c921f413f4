/** The memory tools for the Vercel AI SDK. The application fixes the user, so the model cannot choose one. */

import { type Tool, tool } from "ai";
import { z } from "zod/v4";
import type { Store } from "../store.js";
import type { BodyOptions, Reading, RecallOptions } from "../types.js";
import { isUser, missingUser, type User } from "./user.js";

export interface ToolOptions {
  user: User;
  /** Options for every `recall`, such as filters. */
  recall?: Omit<RecallOptions, "user" | "all_users" | "timeout" | "signal">;
  /** Options for every `remember`, such as `session` or `tags`. */
  remember?: Omit<BodyOptions<"remember">, "content" | "user" | "shared" | "timeout" | "signal">;
  /** Seconds for each call. 5 by default. */
  timeout?: number;
}

/** About 4,000 tokens, so that one result cannot flood the model's context. */
const PAGE_CHARACTERS = 16_000;

/** A tool that fails, as when afterturn is down, gives the model its error. The SDK then goes on with the turn. */
export function memoryTools(
  store: Store,
  options: ToolOptions,
): Record<`memory_${"recall" | "read" | "remember" | "forget"}`, Tool> {
  if (!isUser(options?.user)) throw missingUser("the tools' `user`");
  const user = options.user === null ? null : String(options.user);
  const scope = (signal?: AbortSignal) => ({ user, signal, timeout: options.timeout ?? 5 });
  return {
    memory_recall: tool({
      description:
        "Search long-term memory for facts, instructions and past messages. Gives the best, with their ids.",
      inputSchema: z.strictObject({
        query: z.string().describe("A question, or the task at hand, in plain words."),
        since: z.string().nullish().describe("An ISO 8601 date: only from then on."),
        until: z.string().nullish().describe("An ISO 8601 date: only up to then."),
      }),
      async execute({ query, ...range }, { abortSignal }) {
        const found = await store.recall(query, { ...range, ...options.recall, ...scope(abortSignal) });
        return found.context || "Nothing found.";
      },
    }),
    memory_read: tool({
      description: "Read a memory with the messages that it came from, or a whole message.",
      inputSchema: z.strictObject({
        memory: z.string().describe("The id of a memory or a message, as recalled."),
        offset: z.int().min(0).nullish().describe("Where a long answer said to go on."),
      }),
      async execute({ memory, offset }, { abortSignal }) {
        return page(render(await store.read(memory, scope(abortSignal))), offset ?? 0);
      },
    }),
    memory_remember: tool({
      description: "Keep something that the user said for later sessions.",
      inputSchema: z.strictObject({
        text: z.string().describe("One statement that stands alone, with names and dates."),
      }),
      async execute({ text }, { abortSignal }) {
        const { id, status } = await store.remember(text, {
          ...options.remember,
          ...scope(abortSignal),
          shared: false,
        });
        return status === "quarantined"
          ? `Remembered ${id}, which waits for a person's approval.`
          : `Remembered ${id}.`;
      },
    }),
    memory_forget: tool({
      description: "Archive a memory, so that it is not recalled again. A person can undo this.",
      inputSchema: z.strictObject({ memory: z.string().describe("A memory's id, as recalled.") }),
      async execute({ memory }, { abortSignal }) {
        // With no user, `forget` is the operator's and takes anyone's memory. `why` finds only ours.
        const id = user === null ? (await store.why(memory, scope(abortSignal))).memory.id : memory;
        return `Archived ${(await store.forget(id, scope(abortSignal))).id}.`;
      },
    }),
  };
}

function render({ memory, messages }: Reading): string {
  const lines = messages.map(
    ({ at, name, role, content }) => `${at.slice(0, 16)} ${name ?? role}: ${content}`,
  );
  return (memory ? [`${memory.text} (${memory.kind}, ${memory.status})`, "", ...lines] : lines)
    .join("\n")
    .trim();
}

function page(text: string, offset: number): string {
  const end = offset + PAGE_CHARACTERS;
  return text.slice(offset, end) + (text.length > end ? `\n\n[More follows: read with offset=${end}]` : "");
}
