function prepend(message, id, text) {
  if (!text) return;
  const { id: messageID, sessionID } = message.info;
  message.parts = [{ id, sessionID, messageID, type: "text", text, synthetic: true }, ...message.parts];
}

export const Afterturn = async ({ directory: cwd }) => {
  if (process.env.AFTERTURN_INSIDE) return {};
  const profiles = new Map();
  const recalled = new Map();
  const compacting = new Set();
  const skills = await call({ event: "start", cwd }, RECALL_MS);
  // OpenCode takes the schema of each argument, and marks them all as required.
  const tools = TOOLS.map(({ name, description, parameters }) => [
    name,
    { description, args: parameters.properties, execute: (args) => callTool({ cwd, tool: name, arguments: args }) },
  ]);

  return {
    tool: Object.fromEntries(tools),
    config: async (config) => {
      if (skills) config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), skills] };
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      const prompt = typed.map((part) => part.text).join("\n");
      // OpenCode does not wait for `session.created`, nor send it for a session that is continued.
      if (!profiles.has(sessionID)) profiles.set(sessionID, call({ event: "session_start", cwd }, RECALL_MS));
      recalled.set(sessionID, await call({ event: "prompt", cwd, prompt }, RECALL_MS));
    },
    // OpenCode stores nothing of this, but runs it for a summary too, which is stored.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const prompts = messages.filter((message) => message.info.role === "user");
      const sessionID = prompts.at(-1)?.info.sessionID;
      if (compacting.delete(sessionID)) return;
      prepend(prompts.at(-1), "prt_afterturn", recalled.get(sessionID));
      prepend(prompts[0], "prt_afterturn_profile", await profiles.get(sessionID));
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
