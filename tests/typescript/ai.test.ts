import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Store } from "afterturn";
import { type CallSettings, memoryMiddleware, memoryTools, type MiddlewareOptions } from "afterturn/ai";
import {
  generateText,
  isStepCount,
  type ModelMessage,
  streamText,
  tool,
  type ToolSet,
  wrapLanguageModel,
} from "ai";
import { z } from "zod";
import {
  behindProxy,
  messageCounts,
  newStore,
  type Reply,
  reset,
  said,
  scripted,
  silence,
} from "./support.ts";

const ada = { user: "ada", session: "s" };
const weather = tool({
  inputSchema: z.object({ city: z.string() }),
  execute: async () => ({ sky: "clear" }),
});
const askWeather = { tool: "weather", input: { city: "Porto" } };

/** An application that keeps its history as the SDK gives it. */
function chat(mode: string, store: Store, replies: Reply[], options: MiddlewareOptions = {}) {
  const mock = scripted(...replies);
  const middleware = memoryMiddleware(store, {
    timeout: 60,
    onError: (error) => assert.fail(error),
    ...options,
  });
  const model = wrapLanguageModel({ model: mock, middleware });
  const history: ModelMessage[] = [];
  const calls = mode === "stream" ? mock.doStreamCalls : mock.doGenerateCalls;

  async function say(
    message: ModelMessage,
    afterturn: CallSettings = ada,
    tools: ToolSet = { weather },
    steps = 9,
  ) {
    history.push(message);
    const call = {
      model,
      instructions: "Be brief.",
      messages: history,
      tools,
      stopWhen: isStepCount(steps),
      providerOptions: { afterturn },
    };
    const result = mode === "stream" ? streamText(call) : await generateText(call);
    history.push(...(await result.responseMessages));
    return result.text;
  }
  return { say, history, calls, prompts: () => calls.map((call) => JSON.stringify(call.prompt)) };
}

for (const mode of ["generate", "stream"]) {
  describe(`the middleware, with ${mode}`, { concurrency: true }, () => {
    test("what a user said reaches their next session's prompt, but no history and no other user", async () => {
      const store = newStore();
      await chat(mode, store, ["What a fine city."]).say(said("I live in Lisbon."));
      assert.deepEqual(await messageCounts(store, "ada"), { s: 2 });
      const { messages } = await store.read((await store.list({ user: "ada" }))[0].id, { user: "ada" });
      assert.deepEqual(
        messages.map(({ content }) => content),
        ["I live in Lisbon.", "What a fine city."],
      );

      const later = chat(mode, store, []);
      await later.say(said("Where do I live?"), { user: "ada", session: "later" });
      await later.say(said("Where does Ada live?"), { user: "bob", session: "later" });
      assert.match(later.prompts()[0], /<afterturn-memory>.*Lisbon/);
      assert.doesNotMatch(later.prompts()[1] + JSON.stringify(later.history), /Lisbon/);
      assert.deepEqual(later.calls[0].providerOptions, {});
    });

    test("a turn with tools recalls once, and stores each message once", async (t) => {
      const { store, bodies } = await behindProxy(t, newStore(), [], { timeout: 60 });
      await store.remember("Always answer in Portuguese.", { user: "ada", pin: true });
      const { say, history, prompts } = chat(mode, store, [
        askWeather,
        askWeather,
        "Clear.",
        askWeather,
        "Still.",
      ]);
      await say(said("yes"));
      await say(said("yes"));
      assert.deepEqual(
        prompts().map((prompt) => prompt.match(/Portuguese/g)?.length),
        [1, 1, 1, 1, 1],
      );
      assert.equal(bodies.filter((body) => "query" in JSON.parse(body)).length, 2);
      assert.doesNotMatch(bodies.join(), /afterturn-memory|Be brief/);
      assert.deepEqual(await messageCounts(store, "ada"), { remembered: 1, s: history.length });
    });

    test("the user's words are kept when the run stops at a tool call", async () => {
      const store = newStore();
      await chat(mode, store, [askWeather]).say(said("I live in Porto."), ada, { weather }, 1);
      assert.deepEqual(await messageCounts(store, "ada"), { s: 1 });
    });

    test("the agent goes on while afterturn is down, and the next turn makes up for it", async (t) => {
      const { store } = await behindProxy(t, newStore(), Array(2).fill(reset), { retries: 0, timeout: 60 });
      const failed: string[] = [];
      const { say } = chat(mode, store, ["One.", "Two."], {
        onError: (_, operation) => failed.push(operation),
      });
      assert.equal(await say(said("I live in Lisbon.")), "One.");
      assert.equal(await say(said("I like tea.")), "Two.");
      assert.deepEqual(failed, ["recall", "publish"]);
      assert.deepEqual(await messageCounts(store, "ada"), { s: 4 });
    });

    test("the agent goes on when afterturn is silent, and waitUntil takes over the publication", async (t) => {
      const { store } = await behindProxy(t, newStore(), [silence, silence]);
      const failed: string[] = [];
      const pending: Promise<void>[] = [];
      const { say } = chat(mode, store, ["One."], {
        timeout: 0.2,
        onError: (error) => failed.push(error.name),
        waitUntil: (publication) => pending.push(publication),
      });
      assert.equal(await say(said("Hello.")), "One.");
      assert.equal(pending.length, 1);
      await pending[0];
      assert.deepEqual(failed, ["DeadlineExceeded", "DeadlineExceeded"]);
    });
  });
}

describe("the middleware and the tools", { concurrency: true }, () => {
  test("a call that names no user has no memory, and neither has one that leaves it out", async (t) => {
    const { store, bodies } = await behindProxy(t, newStore(), []);
    const logged: string[] = [];
    const { say } = chat("generate", store, [], { onError: (error) => logged.push(error.message) });
    for (const settings of [{}, { user: " " }, { user: null, recall: false, publish: false } as const]) {
      assert.equal(await say(said("Hi"), settings), "Noted.");
    }
    assert.deepEqual(
      logged.map((line) => line.includes("providerOptions.afterturn.user")),
      [true, true],
    );
    assert.deepEqual(bodies, []);
    assert.throws(() => memoryTools(store, { user: "" }), { name: "InvalidInput" });
  });

  test("a call's tags reach its memories, and its filters narrow the block", async () => {
    const store = newStore();
    await store.remember("Ada likes green tea.", { user: "ada" });
    const { say, prompts } = chat("generate", store, [], { user: "ada", session: "s" });
    await say(said("I like mint tea."), { tags: ["shop"] });
    await messageCounts(store, "ada");
    await say(said("Which tea do I like?"), { recall: { tags: ["shop"] } });
    const [block] = prompts()[1].match(/<afterturn-memory>.*<.afterturn-memory>/)!;
    assert.match(block, /mint/);
    assert.doesNotMatch(block, /green/);
  });

  test("a picture alone, or a message longer than a query, gets the block and is stored", async () => {
    const store = newStore();
    await store.remember("Always answer in Portuguese.", { user: "ada", pin: true });
    const { say, prompts, calls } = chat("generate", store, []);
    await say(said("日本語".repeat(1000)));
    assert.match(prompts()[0], /Portuguese/);
    await say({
      role: "user",
      content: [{ type: "file", mediaType: "image/png", data: new Uint8Array(20_000_000) }],
    });
    assert.match(JSON.stringify(calls[1].prompt.at(-1)?.content[0]), /Portuguese/);
    assert.deepEqual(await messageCounts(store, "ada"), { remembered: 1, s: 4 });
  });

  /** What the model is given back for one call of a memory tool. */
  async function use(store: Store, user: string | null, tool: string, input: object) {
    const { say, prompts, history } = chat("generate", store, [{ tool: `memory_${tool}`, input }, "Done."]);
    const tools = memoryTools(store, { user, timeout: 60 });
    assert.equal(await say(said("Go."), { user, recall: false, publish: false }, tools), "Done.");
    assert.equal(prompts().length, 2);
    return JSON.stringify(history[2].content);
  }

  test("the tools act for their user alone", async () => {
    const store = newStore();
    await use(store, "ada", "remember", { text: "Ada likes green tea." });
    const [{ id: memory }] = await store.list({ user: "ada" });
    assert.match(await use(store, "ada", "recall", { query: "Which tea?" }), /green tea/);
    assert.match(await use(store, "ada", "read", { memory }), /green tea/);
    for (const other of ["bob", null]) {
      assert.match(await use(store, other, "recall", { query: "Which tea?" }), /Nothing found/);
      assert.match(await use(store, other, "recall", { query: "Which tea?", user: "ada" }), /error-text/);
      assert.match(await use(store, other, "read", { memory }), /error-text/);
      assert.match(await use(store, other, "forget", { memory }), /error-text/);
    }
    await use(store, null, "remember", { text: "The office is in Porto." });
    assert.match(await use(store, "ada", "forget", { memory }), /Archived/);
    assert.deepEqual(await store.list({ user: "ada" }), []);
  });

  test("a tool tells the model that afterturn is down", async (t) => {
    const { store } = await behindProxy(t, newStore(), [reset]);
    assert.match(await use(store, "ada", "remember", { text: "Ada likes tea." }), /cannot reach afterturn/);
  });
});
