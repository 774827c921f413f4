function prepend(messages, index, text) {
  if (!text || index < 0) return messages;
  const { content } = messages[index];
  const said = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return messages.with(index, { ...messages[index], content: [{ type: "text", text }, ...said] });
}

export default function (pi) {
  if (process.env.AFTERTURN_INSIDE) return;
  let profile = "";
  let recalled = "";
  const about = (event, ctx) => ({ event, cwd: ctx.cwd, transcript: ctx.sessionManager.getSessionFile() });

  for (const tool of TOOLS) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(_id, args, _signal, _onUpdate, ctx) {
        const text = await callTool({ cwd: ctx.cwd, tool: tool.name, arguments: args });
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
  pi.on("session_start", async (_, ctx) => {
    profile = await call(about("session_start", ctx), RECALL_MS);
  });
  pi.on("resources_discover", async (_, ctx) => {
    const folder = await call(about("start", ctx), RECALL_MS);
    return folder ? { skillPaths: [folder] } : undefined;
  });
  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    recalled = await call({ ...about("prompt", ctx), prompt }, RECALL_MS);
  });
  // Pi stores nothing of this. In the system prompt, it would void the provider's cache on every turn.
  pi.on("context", ({ messages }) => {
    if (!recalled && !profile) return undefined;
    const isPrompt = (message) => message.role === "user";
    const withRecall = prepend(messages, messages.findLastIndex(isPrompt), recalled);
    return { messages: prepend(withRecall, messages.findIndex(isPrompt), profile) };
  });
  pi.on("session_before_compact", (_, ctx) => tell(about("compaction", ctx)));
  pi.on("agent_settled", (_, ctx) => tell(about("turn_end", ctx)));
  pi.on("session_shutdown", (_, ctx) => tellLast([about("idle", ctx)]));
}
