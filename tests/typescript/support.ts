/** What the tests share: the real server's stores, a faulty network in front of it, and scripted models. */

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type ClientOptions, type Store } from "afterturn";
import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

export const client = new Client({ timeout: 60 });
export const newStore = () => client.store(randomUUID());
export const said = (content: string) => ({ role: "user" as const, content });

/** The number of messages in each of a user's sessions, once every event has been processed. */
export async function messageCounts(store: Store, user: string) {
  while ((await client.request("get", "/v1/pending", { query: { store: store.name } })).pending)
    await sleep(150);
  return Object.fromEntries((await store.sessions({ user })).map((one) => [one.session, one.messages]));
}

/** Answers in the server's place. `forward` has the real server handle the request first. */
export type Fault = (response: ServerResponse, forward: () => Promise<Response>) => unknown;
export const silence: Fault = () => {};
export const reset: Fault = (response) => response.destroy();
export const lostAnswer: Fault = (response, forward) => forward().then(() => response.destroy());
export function answer(status: number, headers = {}): Fault {
  return (response) => response.writeHead(status, headers).end("<html>A proxy's page</html>");
}

/** The store behind a proxy, which meets one request with each fault in turn, and forwards the rest. */
export async function behindProxy(
  t: TestContext,
  store: Store,
  faults: Fault[],
  options: ClientOptions = {},
) {
  const bodies: string[] = [];
  const proxy = createServer(async (request, response) => {
    const body = await text(request);
    const fault = faults[bodies.push(body) - 1];
    const forward = () =>
      fetch(new URL(request.url!, process.env.AFTERTURN_URL), {
        method: request.method,
        headers: { authorization: request.headers.authorization! },
        body: body || undefined,
      });
    if (fault) return fault(response, forward);
    const real = await forward();
    response.writeHead(real.status).end(await real.text());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return { store: new Client({ url, ...options }).store(store.name), bodies };
}

/** A reply: text, or a call of a tool. */
export type Reply = string | { tool: string; input: object };

/** The SDK's mock model, giving these replies in order, whether generated or streamed. */
export function scripted(...replies: Reply[]) {
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  function next() {
    const reply = replies.shift() ?? "Noted.";
    const part =
      typeof reply === "string"
        ? ({ type: "text", text: reply } as const)
        : ({
            type: "tool-call",
            toolCallId: randomUUID(),
            toolName: reply.tool,
            input: JSON.stringify(reply.input),
          } as const);
    return {
      part,
      finishReason: { unified: part.type === "text" ? "stop" : "tool-calls", raw: undefined } as const,
    };
  }
  return new MockLanguageModelV4({
    async doGenerate() {
      const { part, finishReason } = next();
      return { content: [part], finishReason, usage, warnings: [] };
    },
    async doStream() {
      const { part, finishReason } = next();
      const parts =
        part.type === "tool-call"
          ? [part]
          : [
              { type: "text-start", id: "1" } as const,
              ...part.text.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "1", delta }) as const),
              { type: "text-end", id: "1" } as const,
            ];
      return {
        stream: simulateReadableStream({
          chunks: [...parts, { type: "finish", finishReason, usage } as const],
        }),
      };
    },
  });
}

/** Stands in for the provider in the guide's examples. */
export const openai = (_name: string) => scripted();
