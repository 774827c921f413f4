/** Leaving the contents of files out of messages. The server keeps only a note of each, and limits an event's size. */

type Part = Record<string, unknown>;

/** A copy without the bytes of the Vercel AI SDK's file parts, which as JSON take up to ten times their size. */
export function withoutFileContents(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutFileContents);
  if (typeof value !== "object" || value === null) return value;
  const part = value as Part;
  if ("mediaType" in part || (part.type === "image" && "image" in part)) {
    return replaced(part, ["data", "image", "url"], () => "");
  }
  // Only where files can be. A tool's own arguments and JSON results are left whole.
  if (part.type === "tool-result") return replaced(part, ["output"], withoutOutputFiles);
  return "role" in part ? replaced(part, ["content", "parts"], withoutFileContents) : part;
}

function withoutOutputFiles(output: unknown): unknown {
  const typed = output as Part | null;
  return typed?.type === "content" ? replaced(typed, ["value"], withoutFileContents) : output;
}

function replaced(part: Part, fields: string[], replace: (value: unknown) => unknown): Part {
  const changes = fields.filter((field) => field in part).map((field) => [field, replace(part[field])]);
  return { ...part, ...Object.fromEntries(changes) };
}
