import * as z from "zod";
import { cutIndex } from "../../../../shared/util/truncate";
import { Conversation } from "../../../core/agent/conversation";
import { entryText } from "../../../core/context/summarise";
import { readPath } from "../../../core/sessions/read-path";
import { pageOfText } from "../../../core/tools/page";
import { defineTool, type ToolContext } from "../../../core/tools/tool";

const MAX_MATCHES = 40;
const DEFAULT_LINES = 100;
const AROUND_CHARACTERS = 150;

export const readHistory = defineTool({
  name: "ReadHistory",
  description:
    "Look in the exact conversation that the summary has replaced, for a detail that it left out: the user's wording, an error, an earlier version of some code. `query` lists the lines that hold all its words. `offset` reads from a line on.",
  input: z.object({
    query: z.string().optional(),
    offset: z.int().min(0).optional(),
    limit: z.int().min(1).optional().describe(`How many lines. Default: ${DEFAULT_LINES}.`),
    column: z.int().min(1).optional(),
  }),
  prepare: ({ query, offset, limit = DEFAULT_LINES, column }, context) => ({
    async run() {
      const entries = await earlierEntries(context);
      if (query?.trim()) return { output: search(entries, query, offset ?? 0) };
      return { output: pageOfText("The history", entries.join("\n"), { offset: offset || 1, limit, column }).text };
    },
  }),
});

/** The conversation as it would be had nothing been summarised, up to the last compaction. */
async function earlierEntries({ services, state }: ToolContext): Promise<string[]> {
  const events = await readPath(services.store, state, state.seq);
  const end = events.findLast(({ type }) => type === "context.compacted")?.seq ?? Infinity;
  const whole = new Conversation();
  for (const event of events)
    if (event.type !== "context.compacted" && event.type !== "context.resultsCleared") whole.add(event);
  return whole.messages.filter(({ seq, origin }) => seq < end && origin !== "note").map(entryText);
}

function search(entries: string[], query: string, fromLine: number): string {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches: string[] = [];
  let number = 0;
  for (const entry of entries) {
    const speaker = /^<([\w-]+)/.exec(entry)?.[1] ?? "";
    for (const line of entry.split(/\r?\n/)) {
      const lower = line.toLowerCase();
      if (++number < fromLine || !words.every((word) => lower.includes(word))) continue;
      const at = lower.indexOf(words[0] ?? "");
      const around = line.slice(
        cutIndex(line, Math.max(0, at - AROUND_CHARACTERS)),
        cutIndex(line, at + 2 * AROUND_CHARACTERS),
      );
      matches.push(`${number} (${speaker}) ${around}`);
    }
  }
  if (!matches.length) return `None of the ${number} lines holds all of those words. Try fewer.`;
  const more = `(${MAX_MATCHES} of ${matches.length} shown. Add a word, or an \`offset\` to search from.)`;
  return [...matches.slice(0, MAX_MATCHES), ...(matches.length > MAX_MATCHES ? [more] : [])].join("\n");
}
