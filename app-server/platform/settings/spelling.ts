// Finds mistyped names in the files that people write, and the names that they probably meant.

import { diffChars } from "diff";

/** The tools that a chat or an agent can have. */
const TOOL_NAMES =
  `Read Glob Grep Edit Write apply_patch NotebookEdit Bash BashOutput BashInput KillShell ReadOutput ReadHistory
  TodoWrite AskUserQuestion ExitPlanMode WebFetch WebSearch Browser LookUp Skill Agent SendMessage TaskStop
  ProposeMemory ReportFinding`.split(/\s+/);
/** These are Claude Code's tools whose work Tiller's own do, so a file that is shared with it may well name them. */
const FOREIGN_TOOLS = /^(Task|TaskOutput|MultiEdit|LS|NotebookRead|TodoRead|KillBash|SlashCommand|EnterPlanMode)$/i;
const MAX_NAME_CHARACTERS = 60;

/** The name that is a slip or two away from what was typed, if there is one. */
export function nearestName(typed: string, names: readonly string[]): string | undefined {
  const wanted = plain(typed);
  if (wanted.length < 3 || wanted.length > MAX_NAME_CHARACTERS) return undefined;
  // A wrong letter, or two that are swapped, counts as one removal and one addition.
  const maxEditLength = wanted.length > 9 ? 4 : 2;
  const near = names.flatMap((name) => {
    const parts = diffChars(wanted, plain(name), { maxEditLength });
    const distance = parts?.reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 0);
    return distance === undefined ? [] : { name, distance };
  });
  return near.sort((a, b) => a.distance - b.distance)[0]?.name;
}

/** A question to add to a message, with a space before it. It is empty if no name is near. */
export function didYouMean(typed: string, names: readonly string[]): string {
  const name = nearestName(typed, names);
  return name && name !== typed ? ` Did you mean "${name}"?` : "";
}

/** An agent's file may call the tiers by the names of Claude's models. */
export function tierHint(model: string): string {
  return didYouMean(model, ["min", "medium", "max", "haiku", "sonnet", "opus", "inherit"]);
}

/** Warns of each name that is no tool. Patterns and the tools of MCP servers are not checked. */
export function toolWarnings(field: string, typed: string[], clientTools: string[] = []): string[] {
  const known = [...TOOL_NAMES, ...clientTools];
  return [...new Set(typed)]
    .filter((name) => !/^mcp__|\*/i.test(name) && !FOREIGN_TOOLS.test(name))
    .filter((name) => !known.some((tool) => tool.toLowerCase() === name.toLowerCase()))
    .map((name) => `${field} has "${name}", which is not one of Tiller's tools.${didYouMean(name, known)}`);
}

/** Warns only of near misses, for a setting that may also name the tools of clients. */
export function misspeltTools(field: string, typed: string[]): string[] {
  return toolWarnings(
    field,
    typed.filter((name) => nearestName(name, TOOL_NAMES)),
  );
}

/** Warns only of near misses, because other programs keep fields of their own in the same files. */
export function misspeltKeys(typed: Iterable<string>, known: string[]): string[] {
  return [...typed]
    .filter((key) => !known.includes(key) && didYouMean(key, known))
    .map((key) => `"${key}" is not a valid field, and is ignored.${didYouMean(key, known)}`);
}

function plain(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}
