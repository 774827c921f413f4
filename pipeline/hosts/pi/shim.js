export default function (pi) {
  if (process.env.AFTERTURN_INSIDE) return;
  let recalled = "";
  const about = (event, ctx) => ({ event, cwd: ctx.cwd, transcript: ctx.sessionManager.getSessionFile() });

  pi.on("resources_discover", async (_, ctx) => {
    const folder = await call(about("start", ctx), RECALL_MS);
    return folder ? { skillPaths: [folder] } : undefined;
  });
  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    recalled = await call({ ...about("prompt", ctx), prompt }, RECALL_MS);
  });
  // Pi stores nothing of this. In the system prompt, it would void the provider's cache on every turn.
  pi.on("context", ({ messages }) => {
    const last = messages.findLastIndex((message) => message.role === "user");
    if (!recalled || last < 0) return undefined;
    const { content } = messages[last];
    const said = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const message = { ...messages[last], content: [{ type: "text", text: recalled }, ...said] };
    return { messages: messages.with(last, message) };
  });
  pi.on("session_before_compact", (_, ctx) => tell(about("compaction", ctx)));
  pi.on("agent_settled", (_, ctx) => tell(about("turn_end", ctx)));
  pi.on("session_shutdown", (_, ctx) => tellLast([about("idle", ctx)]));
}
