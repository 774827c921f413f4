// Written by `afterturn install openclaw`. It passes events to afterturn-hook, and never fails a turn.
import { execFile } from "node:child_process";

const [program, ...words] = __COMMAND__;

export default {
  id: "afterturn",
  name: "afterturn",
  register(api) {
    const call = (event, context, turn) =>
      new Promise((resolve) => {
        const { agentId, sessionId, sessionKey, workspaceDir, senderId } = context;
        const channel = context.channel ?? context.messageProvider;
        const state = api.runtime.state.resolveStateDir();
        const child = execFile(program, words, { timeout: 10000 }, (error, text) => resolve(error ? "" : text));
        child.stdin.on("error", () => {});
        child.stdin.end(
          JSON.stringify({ event, state, agentId, sessionId, sessionKey, workspaceDir, channel, senderId, ...turn }),
        );
      }).catch(() => "");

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
