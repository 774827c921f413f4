/** Reading and extending the prompt that the Vercel AI SDK gives to a model. Nothing here changes its argument. */

import type { LanguageModelMiddleware } from "ai";

type WrapGenerate = NonNullable<LanguageModelMiddleware["wrapGenerate"]>;
type WrapStream = NonNullable<LanguageModelMiddleware["wrapStream"]>;

export type ModelCall = Parameters<WrapGenerate>[0]["params"];
export type Prompt = ModelCall["prompt"];
export type ReplyPart = Awaited<ReturnType<WrapGenerate>>["content"][number];
export type StreamPart =
  Awaited<ReturnType<WrapStream>>["stream"] extends ReadableStream<infer Part> ? Part : never;

/** The server refuses a longer query. */
const QUERY_BYTES = 8192;

/** The text of the user's last message, cut to fit a query. */
export function queryOf(prompt: Prompt): string {
  const parts = prompt.findLast((message) => message.role === "user")?.content ?? [];
  const text = parts
    .flatMap((part) => (part.type === "text" ? [part.text] : []))
    .join("\n")
    .trim();
  const bytes = new Uint8Array(QUERY_BYTES);
  return new TextDecoder().decode(bytes.subarray(0, new TextEncoder().encodeInto(text, bytes).written));
}

/**
 * The prompt with the block at the start of the user's last message. In the system prompt it would carry more
 * authority than recalled words deserve, and would spoil the provider's cache of all that follows.
 */
export function withBlock(prompt: Prompt, block: string): Prompt {
  const last = prompt.findLastIndex((message) => message.role === "user");
  return prompt.map((message, place) =>
    block && place === last && message.role === "user"
      ? { ...message, content: [{ type: "text", text: `${block}\n\n` }, ...message.content] }
      : message,
  );
}

/** Passes a stream through, and hands the whole reply to `onEnd` before the stream closes. */
export function collectReply(
  onEnd: (reply: ReplyPart[]) => Promise<void>,
): TransformStream<StreamPart, StreamPart> {
  const reply: ReplyPart[] = [];
  const openTexts = new Map<string, { type: "text"; text: string }>();
  let failed = false;
  return new TransformStream({
    transform(part, controller) {
      controller.enqueue(part);
      if (part.type === "text-start") {
        const text = { type: "text" as const, text: "" };
        openTexts.set(part.id, text);
        reply.push(text);
      } else if (part.type === "text-delta") {
        const text = openTexts.get(part.id);
        if (text) text.text += part.delta;
      } else if (part.type === "tool-call" || part.type === "tool-result" || part.type === "file") {
        reply.push(part);
      } else if (part.type === "error") {
        failed = true;
      }
    },
    flush: () => onEnd(failed ? [] : reply),
  });
}
