// Writes an agent's file. Another program may use the same file, so only the fields that have changed are rewritten.

import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { AgentDefinition } from "../../../../shared/protocol/agent";
import { fieldOf, parseAgent } from "./parse";

const FRONTMATTER = /^\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$/ms;
/** Matches a key with its value, which may continue on lines that are indented or are list items. */
const ENTRY = /^([\w-]+) *[:：].*\n(?:\n*[ \t-].*\n)*/gm;

/** `before` is the file's current text. Both it and the result use plain line feeds. */
export function textOfAgent(agent: AgentDefinition, path: string, before: string): string {
  const old: Partial<AgentDefinition> = before ? parseAgent(path, before).agent : {};
  const { instructions, standsAlone: _, ...fields } = agent;
  const keys = Object.keys({ ...fields, ...old }) as (keyof AgentDefinition)[];
  const changed = new Set<string>(keys.filter((key) => !isDeepStrictEqual(old[key], agent[key])));
  const match = FRONTMATTER.exec(before);
  const frontmatter = (match?.index === 0 && match[1]) || "";
  const written = [...frontmatter.matchAll(ENTRY)].map(([, key = ""]) => fieldOf(key));
  // A name or description that is not in the frontmatter comes from the file's name or first line, which may change, so
  // it is written out.
  for (const key of ["name", "description"]) if (!written.includes(key)) changed.add(key);
  // `Agent(a, b)` among the tools sets both fields, so they are rewritten together.
  if (changed.has("tools") || changed.has("allowedAgents")) changed.add("tools").add("allowedAgents");

  const entryOf = (key: string): string => {
    const value = fields[key as keyof typeof fields];
    return value === undefined ? "" : stringify({ [key]: value }, { lineWidth: 0 });
  };
  const kept = frontmatter.replace(ENTRY, (entry, key: string) =>
    changed.has(fieldOf(key)) ? entryOf(fieldOf(key)) : entry,
  );
  const added = [...changed].filter((key) => !written.includes(key)).map(entryOf);
  return `---\n${kept}${added.join("")}---\n\n${instructions}\n`;
}
