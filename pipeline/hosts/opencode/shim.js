export const Afterturn = async ({ directory: cwd }) => {
  if (process.env.AFTERTURN_INSIDE) return {};
  const recalled = new Map();
  const compacting = new Set();
  await call({ event: "start", cwd }, RECALL_MS);

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      const prompt = typed.map((part) => part.text).join("\n");
      recalled.set(sessionID, await call({ event: "prompt", cwd, prompt }, RECALL_MS));
    },
    // OpenCode stores nothing of this, but runs it for a summary too, which is stored.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const last = messages.findLast((message) => message.info.role === "user");
      const { id: messageID, sessionID } = last?.info ?? {};
      const text = recalled.get(sessionID);
      if (compacting.delete(sessionID) || !text) return;
      const part = { id: "prt_afterturn", sessionID, messageID, type: "text", text, synthetic: true };
      last.parts = [part, ...last.parts];
    },
    "experimental.session.compacting": async ({ sessionID: session }) => {
      compacting.add(session);
      tell({ event: "compaction", cwd, session });
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") tell({ event: "turn_end", cwd, session: event.properties.sessionID });
    },
    dispose: () => tellLast([...recalled.keys()].map((session) => ({ event: "idle", cwd, session }))),
  };
};
