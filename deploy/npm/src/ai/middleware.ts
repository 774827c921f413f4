/** Middleware for the Vercel AI SDK: recall before the model is called, and publish when the turn ends. */

import type { LanguageModelMiddleware } from "ai";
import type { Store } from "../store.js";
import type { EventOptions, RecallOptions } from "../types.js";
import { collectReply, type ModelCall, queryOf, type ReplyPart, withBlock } from "./prompts.js";
import { localTime, transcript } from "./transcript.js";
import { OpenTurns } from "./turns.js";
import { isUser, missingUser, type User } from "./user.js";

/** What a call sets in `providerOptions.afterturn`: the event's fields, and options for recall. */
export type CallSettings = Omit<EventOptions, "user" | "id" | "timeout" | "signal"> & {
  user?: User;
  /** Options for recall, or false for none. */
  recall?: Omit<RecallOptions, "user" | "all_users" | "signal"> | false;
  /** False keeps this call out of memory. */
  publish?: boolean;
};

/** Its `CallSettings` are the defaults for every call. */
export type MiddlewareOptions = CallSettings & {
  /** Seconds that a recall, or a publication, may hold up the agent. 2 by default. */
  timeout?: number;
  /** Takes over the wait for a publication, as `after` does in Next.js. */
  waitUntil?: (publication: Promise<void>) => void;
  /** Told of each failure of afterturn, and of each call that names no user. By default it is logged with `console.warn`. */
  onError?: (error: Error, operation: "recall" | "publish") => void;
};

export function memoryMiddleware(store: Store, options: MiddlewareOptions = {}): LanguageModelMiddleware {
  const { timeout = 2, waitUntil, onError = warn, ...defaults } = options;
  const openTurns = new OpenTurns();

  async function recallBlock(query: string, recall: RecallOptions): Promise<string> {
    try {
      return (await store.recall(query, recall)).context;
    } catch (error) {
      recall.signal?.throwIfAborted();
      onError(error as Error, "recall");
      return "";
    }
  }

  async function publishTurn(messages: object[], fields: EventOptions): Promise<void> {
    try {
      await store.turnEnd(messages, fields);
    } catch (error) {
      onError(error as Error, "publish");
    }
  }

  /** Prepares one call of the model. Gives its parameters, and a function to call with its reply. */
  async function beginStep(call: ModelCall) {
    // The settings are taken out, because a gateway would send them on to the provider.
    const { afterturn, ...providerOptions } = call.providerOptions ?? {};
    const { recall = {}, publish = true, ...fields } = { ...defaults, ...(afterturn as CallSettings) };
    const { user } = fields;
    if (!isUser(user)) {
      if (recall || publish)
        onError(missingUser("providerOptions.afterturn.user"), recall ? "recall" : "publish");
      return { params: { ...call, providerOptions }, endStep: async () => {} };
    }
    const query = queryOf(call.prompt);
    const isFirstStep = call.prompt.at(-1)?.role === "user";
    const key = JSON.stringify([user, fields.session, recall, query]);
    const turn = (isFirstStep ? undefined : openTurns.find(key)) ?? {
      began: new Date(),
      block: recall ? await recallBlock(query, { timeout, ...recall, user, signal: call.abortSignal }) : "",
    };

    async function endStep(reply: ReplyPart[]): Promise<void> {
      const callsTools = reply.some((part) => part.type === "tool-call" && !part.providerExecuted);
      if (callsTools) openTurns.keep(key, turn);
      else openTurns.close(key);

      // Middleware cannot tell whether another step will follow a tool call. In case none does, the first
      // step publishes what the user said. The server stores no message twice.
      if (!publish || (callsTools && !isFirstStep)) return;
      const messages = transcript(call.prompt, callsTools ? [] : reply, fields.at ?? localTime(turn.began));
      const publication = publishTurn(messages, { ...fields, user, timeout });
      if (waitUntil) waitUntil(publication);
      else await publication;
    }

    return { params: { ...call, providerOptions, prompt: withBlock(call.prompt, turn.block) }, endStep };
  }

  // Not `transformParams`: after it, these two would no longer see the prompt without the block.
  return {
    specificationVersion: "v4",
    async wrapGenerate({ model, params }) {
      const step = await beginStep(params);
      const result = await model.doGenerate(step.params);
      await step.endStep(result.content);
      return result;
    },
    async wrapStream({ model, params }) {
      const step = await beginStep(params);
      const result = await model.doStream(step.params);
      return { ...result, stream: result.stream.pipeThrough(collectReply(step.endStep)) };
    },
  };
}

function warn(error: Error, operation: string): void {
  console.warn(`afterturn: ${operation} failed, and the agent goes on: ${error.message}`);
}
