// An agent's file may be another program's too, so only the fields that have changed are written anew.

import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { AgentDefinition } from "../../../../shared/protocol/agent";
import { fieldOf, parseAgent } from "./parse";

const FRONTMATTER = /^\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$/ms;
/** A key with its value, which may go on in lines that are indented or list items. */
const ENTRY = /^([\w-]+) *[:：].*\n(?:\n*[ \t-].*\n)*/gm;

/** `before` and the result have plain line feeds. */
export function textOfAgent(agent: AgentDefinition, path: string, before: string): string {
  const old: Partial<AgentDefinition> = before ? parseAgent(path, before).agent : {};
  const { instructions, standsAlone: _, ...fields } = agent;
  const keys = Object.keys({ ...fields, ...old }) as (keyof AgentDefinition)[];
  const changed = new Set<string>(keys.filter((key) => !isDeepStrictEqual(old[key], agent[key])));
  const match = FRONTMATTER.exec(before);
  const frontmatter = (match?.index === 0 && match[1]) || "";
  const written = [...frontmatter.matchAll(ENTRY)].map(([, key = ""]) => fieldOf(key));
  // Where they are not written, they follow from the file's name and first line.
  for (const key of ["name", "description"]) if (!written.includes(key)) changed.add(key);
  // `Agent(a, b)` among the tools gives both.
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
