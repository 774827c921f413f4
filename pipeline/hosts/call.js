import { spawn } from "node:child_process";

const RECALL_MS = 1000 * (Number(process.env.AFTERTURN_RECALL_SECONDS) || 1) + 2000;
const EXIT_MS = 3000;
const TOOL_MS = 60000;
const underWay = new Set();

// Gives what the hook printed, and never rejects. A hook that outlasts the wait is left to finish.
function call(payload, ms) {
  return new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], detached: true });
    let printed = "";
    const end = (text) => {
      clearTimeout(timer);
      child.stdout?.destroy();
      child.unref();
      resolve(text);
    };
    const timer = setTimeout(end, ms, "");
    child.on("error", () => end("")).on("close", (status) => end(status === 0 ? printed : ""));
    child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  }).catch(() => "");
}

async function callTool(payload) {
  const { text, error } = JSON.parse((await call({ event: "tool", ...payload }, TOOL_MS)) || "{}");
  if (text === undefined) throw new Error(error ?? "afterturn did not answer; `afterturn doctor` says why");
  return text;
}

// No turn waits for this.
function tell(payload) {
  const told = call(payload, EXIT_MS).then(() => underWay.delete(told));
  underWay.add(told);
}

async function tellLast(payloads) {
  await Promise.all(underWay);
  await Promise.all(payloads.map((payload) => call(payload, EXIT_MS)));
}
