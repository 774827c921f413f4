import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as afterturn from "afterturn";
import {
  answer,
  behindProxy,
  client,
  lostAnswer,
  messageCounts,
  newStore,
  reset,
  said,
  silence,
} from "./support.ts";

const { Client } = afterturn;
const ada = { user: "ada" };

describe("the client", { concurrency: true }, () => {
  test("a turn becomes a memory of its user alone", async () => {
    const store = newStore();
    const receipt = await store.turnEnd([said("I live in Lisbon.")], { ...ada, session: "s" });
    assert.equal((await receipt.wait()).stored, 1);
    assert.match((await store.recall("Where do I live?", ada)).context, /Lisbon/);
    assert.deepEqual((await store.recall("Lisbon", { user: "bob" })).items, []);

    const [memory] = await store.list(ada);
    assert.equal((await store.read(memory.id, ada)).messages[0].content, "I live in Lisbon.");
    assert.equal((await store.why(memory.id, ada)).memory.id, memory.id);
    assert.match((await store.summary(ada)).summary, /Lisbon/);
    assert.match(JSON.stringify(await store.timeline("ada", ada)), /Lisbon/);
    assert.deepEqual(
      (await store.users()).map(({ user }) => user),
      ["ada"],
    );
    await assert.rejects(store.forget(memory.id, { user: "bob" }), afterturn.NotFound);
    await store.erase(ada);
    assert.deepEqual(await store.list({ all: true, all_users: true }), []);
  });

  test("the other kinds of event are stored", async () => {
    const store = newStore();
    await store.ingest([said("I like tea.")], { ...ada, session: "past" });
    await store.compaction([said("I like figs.")], { ...ada, session: "now" });
    await store.idle([], { ...ada, session: "now", outcome: { score: 1 } });
    assert.deepEqual(await messageCounts(store, "ada"), { past: 1, now: 1 });
  });

  test("a memory is pinned, corrected and forgotten", async () => {
    const store = newStore();
    const who = { user: "Zoë & co/?#" };
    const { id } = await store.remember("Our package manager is npm.", who);
    assert.equal((await store.pin(id, who)).pinned, true);
    assert.match((await store.profile(who)).context, /npm/);
    assert.equal((await store.unpin(id, who)).pinned, false);
    const { actions } = await store.feedback("Our package manager is pnpm.", { ...who, memory: id });
    assert.deepEqual(
      (await store.list(who)).map(({ text }) => text),
      ["Our package manager is pnpm."],
    );
    assert.equal((await store.forget(actions[0].memory.id, who)).status, "archived");
  });

  test("tags and metadata filter a recall and a list, and can be updated", async () => {
    const store = newStore();
    const labels = { tags: ["a&b", "drinks"], metadata: { plan: "pro", seats: 3, paid: true } };
    const { id, expires } = await store.remember("Ann likes tea.", { ...labels, expires: "30d" });
    await store.remember("Bob likes tea.", { tags: ["drinks"], metadata: { seats: 4 } });
    for (const filter of [{ tags: labels.tags }, { metadata: { seats: 3 } }]) {
      assert.deepEqual(
        (await store.list(filter)).map(({ id }) => id),
        [id],
      );
      assert.deepEqual(
        (await store.recall("Who likes tea?", filter)).items.map(({ id }) => id),
        [id],
      );
    }
    const updated = await store.update(id, { text: "Ann likes coffee.", expires: null });
    assert.ok(expires);
    assert.deepEqual(
      [updated.id, updated.text, updated.tags, updated.expires],
      [id, "Ann likes coffee.", labels.tags, null],
    );
  });

  test("the feed is polled with its cursor", async () => {
    const store = newStore();
    const { id } = await store.remember("Ada likes tea.", ada);
    const first = await store.changes(undefined, ada);
    await store.forget(id, ada);
    const next = await store.changes(first.cursor, ada);
    assert.deepEqual(
      [first, next].map(({ items }) => items.map(({ type, memory }) => [type, memory])),
      [[["added", id]], [["retired", id]]],
    );
  });

  test("a list follows every page", async () => {
    const store = newStore();
    for (const text of ["Ann likes tea.", "Bob likes figs.", "Eve likes rice."]) await store.remember(text);
    const smallPages: typeof fetch = (url, init) => fetch(String(url).replace("limit=1000", "limit=1"), init);
    assert.equal((await new Client({ fetch: smallPages, timeout: 60 }).store(store.name).list()).length, 3);
  });

  test("an event whose answer was lost is sent again and stored once, and a repeated turn twice", async (t) => {
    const faults = [lostAnswer, answer(502)];
    const { store, bodies } = await behindProxy(t, newStore(), faults, { timeout: 60 });
    await store.turnEnd([said("yes")], { ...ada, session: "s", expires: "30d" });
    assert.deepEqual(bodies, Array(3).fill(bodies[0]));
    assert.deepEqual(await messageCounts(store, "ada"), { s: 1 });
    await store.turnEnd([said("yes")], { ...ada, session: "s" });
    assert.deepEqual(await messageCounts(store, "ada"), { s: 2 });
  });

  test("retries end, and other writes are sent once", async (t) => {
    const { store, bodies } = await behindProxy(t, newStore(), Array(9).fill(reset), { timeout: 60 });
    await assert.rejects(store.recall("tea"), afterturn.Unavailable);
    assert.equal(bodies.length, 3);
    await assert.rejects(store.feedback("That is wrong."), afterturn.Unavailable);
    assert.equal(bodies.length, 4);
  });

  test("a Retry-After past the deadline is handed to the caller", async (t) => {
    const { store, bodies } = await behindProxy(t, newStore(), [answer(429, { "retry-after": "600" })]);
    await assert.rejects(store.turnEnd([said("Hi")]), { name: "Unavailable", status: 429, retryAfter: 600 });
    assert.equal(bodies.length, 1);
  });

  test("the deadline covers a silent server, an endless answer and a wait", async (t) => {
    for (const fault of [silence, ((response) => response.write("{")) as typeof silence]) {
      const { store } = await behindProxy(t, newStore(), [fault, fault]);
      await assert.rejects(store.recall("tea", { timeout: 0.2 }), afterturn.DeadlineExceeded);
      await assert.rejects(store.list({ timeout: 0.2 }), afterturn.DeadlineExceeded);
    }
    const accepted: typeof silence = (response) => response.end('{"id": "r"}');
    const { store } = await behindProxy(t, newStore(), [accepted, silence]);
    await assert.rejects((await store.idle()).wait({ timeout: 0.2 }), afterturn.WaitTimeout);
    await assert.rejects(store.recall("tea", { signal: AbortSignal.abort() }), { name: "AbortError" });
  });

  test("a redirect is not followed, and another program's page is no answer", async (t) => {
    const { store, bodies } = await behindProxy(t, newStore(), [
      answer(307, { location: "/b" }),
      answer(200),
    ]);
    await assert.rejects(store.recall("tea"), { name: "PermanentError", message: /redirect/ });
    await assert.rejects(store.recall("tea"), { name: "PermanentError", message: /not JSON/ });
    assert.equal(bodies.length, 2);
  });

  test("the server's refusals have their types", async () => {
    const store = newStore();
    const { token } = await client.createToken({ store: store.name, user: "ada" });
    const using = (token: string) => new Client({ token, timeout: 60 }).store(store.name);
    assert.equal((await using(token).remember("Ada likes tea.")).user, "ada");
    await assert.rejects(using(token).recall("tea", { user: "bob" }), {
      name: "Forbidden",
      code: "other_user",
    });
    await assert.rejects(using("wrong").recall("tea"), afterturn.Unauthorized);
    await assert.rejects(store.recall("tea ".repeat(3000)), afterturn.LimitExceeded);
    // @ts-expect-error The generated types know the fields too.
    await assert.rejects(store.recall("tea", { usr: "ada" }), { name: "InvalidInput", message: /usr/ });
    // @ts-expect-error And the routes.
    await assert.rejects(client.request("get", "/v1/nothing"), afterturn.NotFound);
  });

  test("bad settings and ids are refused before any request, without quoting a secret", async (t) => {
    for (const options of [
      { url: "" },
      { url: "localhost:1" },
      { url: "http://a:secret@localhost" },
      { token: "secret\nb" },
    ]) {
      assert.throws(() => new Client(options), { name: "InvalidInput", message: /^(?!.*secret)/s });
    }
    const { store, bodies } = await behindProxy(t, newStore(), []);
    for (const id of ["", "..", "a/pin"]) await assert.rejects(store.forget(id), afterturn.InvalidInput);
    await assert.rejects(store.recall("tea", { timeout: 0 }), afterturn.InvalidInput);
    assert.deepEqual(bodies, []);
  });
});
