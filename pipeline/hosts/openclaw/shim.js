// Written by `afterturn install openclaw`. It passes events to afterturn-hook, and never fails a turn.
import { execFile } from "node:child_process";
import { json } from "node:stream/consumers";

const [program, ...words] = __COMMAND__;
const TOOLS = __TOOLS__;

// Answers one request of afterturn's workers with OpenClaw's model, for AFTERTURN_MODEL=host:openclaw.
async function complete(api) {
  const { instructions, text, model } = await json(process.stdin);
  let reply;
  try {
    const result = await api.runtime.llm.complete({
      systemPrompt: instructions,
      messages: [{ role: "user", content: text }],
      model: model || undefined,
      purpose: "afterturn",
    });
    const { inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0, outputTokens = 0 } = result.usage ?? {};
    reply = {
      text: result.text,
      input_tokens: inputTokens + cacheReadTokens + cacheWriteTokens,
      output_tokens: outputTokens,
      stop_reason: result.stopReason,
    };
  } catch (error) {
    reply = { error: String(error?.message) };
  }
  await new Promise((written) => process.stdout.write(`${JSON.stringify(reply)}\n`, written));
}

export default {
  id: "afterturn",
  name: "afterturn",
  register(api) {
    if (process.env.AFTERTURN_INSIDE) {
      const command = { name: "afterturn-model", description: "One completion for afterturn", hasSubcommands: false };
      api.registerCli(({ program }) => void program.command(command.name).action(() => complete(api)), {
        descriptors: [command],
      });
      return;
    }
    const call = (event, context, turn, timeout = 10000) =>
      new Promise((resolve) => {
        const { agentId, sessionId, sessionKey, workspaceDir, senderId } = context;
        const channel = context.channel ?? context.messageProvider;
        const state = api.runtime.state.resolveStateDir();
        const child = execFile(program, words, { timeout }, (error, text) => resolve(error ? "" : text));
        child.stdin.on("error", () => {});
        child.stdin.end(
          JSON.stringify({ event, state, agentId, sessionId, sessionKey, workspaceDir, channel, senderId, ...turn }),
        );
      }).catch(() => "");

    for (const tool of TOOLS) {
      // OpenClaw makes the tools anew for each turn, with its sender.
      const forTurn = (context) => ({
        ...tool,
        label: tool.name,
        // By default a tool must first be found by a search, though recalled text says to use `read`.
        catalogMode: "direct-only",
        async execute(_id, args) {
          const turn = { ...context, channel: context.messageChannel, senderId: context.requesterSenderId };
          const answer = await call("tool", turn, { tool: tool.name, arguments: args }, 60000);
          const { text, error } = JSON.parse(answer || "{}");
          if (text === undefined) throw new Error(error ?? "afterturn did not answer; `afterturn doctor` says why");
          return { content: [{ type: "text", text }], details: {} };
        },
      });
      api.registerTool(forTurn, { name: tool.name });
    }
    api.on("before_prompt_build", async (event, context) => {
      // `session_start` takes no context, and `--local` does not emit it, so the profile goes with the first prompt.
      const first = !event.messages?.some((message) => message.role === "assistant");
      const block = await call("before_prompt_build", context, { prompt: event.prompt, first });
      return block ? { prependContext: block } : undefined;
    });
    for (const name of ["agent_end", "before_compaction", "before_reset", "session_end"]) {
      api.on(name, async (event, context) => void (await call(name, { ...event, ...context })));
    }
  },
};
