// An agent's Markdown file, as people write it for Tiller, Hadamard or Claude Code.

import { parse } from "node:path";
import * as z from "zod";
import { AgentDefinition } from "../../../../shared/protocol/agent";
import { describeIssues, TillerError } from "../../../../shared/protocol/errors";
import { parseFrontmatter } from "../../../platform/settings/frontmatter";
import { didYouMean } from "../../../platform/settings/spelling";

const { shape } = AgentDefinition;
/** Other programs' names for Tiller's fields. The keys are in lower case, without dashes and underscores. */
const KEY_ALIASES: Record<string, string> = {
  allowedtools: "tools",
  maxturns: "maxIterations",
  maxtooliterations: "maxIterations",
  timeout: "timeoutSeconds",
  agents: "allowedAgents",
  systempromptmode: "promptMode",
};
/** These keys change only how another program displays the agent, so they are ignored without a warning. */
const COSMETIC_KEYS = /^(color|colour|icon|emoji|version|author|tags|category|license|examples?)$/;
/** An unknown key that matches this may be a misspelt restriction, so it is an error and not a warning. */
const RESTRICTION_LIKE_KEYS = /too?l|perm|access|al+ow|deny|isol/;
const VALUE_ALIASES: Record<string, Record<string, string | undefined>> = {
  model: { haiku: "min", sonnet: "medium", opus: "max", min: "min", medium: "medium", max: "max", inherit: undefined },
  permissionMode: { dontask: "default", inherit: undefined },
  isolation: { none: undefined },
  memory: { none: undefined },
};
const TOOL_ALIASES: Record<string, string> = { task: "Agent", multiedit: "Edit", shell: "Bash" };
const FIELDS = Object.keys(shape).filter((key) => key !== "instructions" && key !== "standsAlone");

/** Any mistake rejects the whole file, because skipping a line could give the agent more rights than were meant. */
export function parseAgent(file: string, text: string): { agent: AgentDefinition; warnings: string[] } {
  const { fields, body } = parseFrontmatter(file, text);
  const refuse = (reason: string, hint = ""): never => {
    throw new TillerError("invalidSettings", `${file}: ${reason}. The agent is not loaded.${hint}`);
  };
  if (!fields.size && /^(name|description|\w*tools) *:/i.test(body))
    refuse("its fields need a line of --- above and below them");
  const warnings: string[] = [];
  const given: Record<string, unknown> = {};
  for (const [typed, value] of fields) {
    if (COSMETIC_KEYS.test(typed)) continue;
    const key = fieldOf(typed);
    if (!FIELDS.includes(key)) {
      const hint = didYouMean(typed, FIELDS);
      if (RESTRICTION_LIKE_KEYS.test(typed) || /tools|perm|access|allow|isol/i.test(hint))
        refuse(`"${typed}" is not a valid agent field`, hint);
      warnings.push(`"${typed}" is not a valid agent field, and is ignored.${hint}`);
      continue;
    }
    if (key in given) refuse(`"${key}" is given twice`);
    given[key] = valueOf(key as keyof typeof shape, value);
  }
  const parsed = AgentDefinition.safeParse({
    ...given,
    name: given.name ?? parse(file).name,
    description:
      given.description ??
      body
        .split("\n", 1)
        .join()
        .replace(/^#+\s*/, ""),
    instructions: body,
  });
  const agent = parsed.data ?? refuse(parsed.error ? describeIssues(parsed.error) : "");
  const canonicalAgent = withCanonicalTools({ ...agent, name: agent.name.normalize().replace(/\s+/g, "-") }, refuse);
  return { agent: canonicalAgent, warnings };
}

/** The name in `AgentDefinition` of a frontmatter key. An unknown key is returned as it was typed. */
export function fieldOf(typed: string): string {
  return canonicalName(Object.keys(shape), KEY_ALIASES[normalized(typed)] ?? typed);
}

/**
 * The YAML parser returns every scalar as text, so this converts a value to the type that the field's schema expects.
 */
function valueOf(key: keyof typeof shape, value: unknown): unknown {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value.flatMap(namesIn);
  if (typeof value !== "string") return value ?? undefined;
  const field = shape[key];
  const schema = field instanceof z.ZodOptional ? field.unwrap() : field;
  const text = value.replace(/\s+/g, " ").trim();
  const aliases = VALUE_ALIASES[key] ?? {};
  if (!text || Object.hasOwn(aliases, normalized(text))) return aliases[normalized(text)];
  if (schema instanceof z.ZodArray) return namesIn(text);
  if (schema instanceof z.ZodNumber) return Number(text);
  if (schema instanceof z.ZodBoolean) {
    if (/^(true|yes|on)$/i.test(text)) return true;
    return /^(false|no|off)$/i.test(text) ? false : text;
  }
  if (schema instanceof z.ZodEnum) return canonicalName(schema.options, text);
  return key === "model" && /^claude-/.test(text) ? `anthropic/${text}` : text;
}

/**
 * Replaces tool aliases, and reads `Agent(a, b)` as `allowedAgents`. Brackets after any other tool make a permission
 * rule, which belongs in the settings.
 */
function withCanonicalTools(agent: AgentDefinition, refuse: (reason: string) => never): AgentDefinition {
  const nameOf = (entry: string): string =>
    entry.replace(/\(.*/, "").replace(/.*/, (name) => TOOL_ALIASES[name.toLowerCase()] ?? name);
  const rules = agent.tools?.filter((one) => one.includes("(")) ?? [];
  for (const entry of rules)
    if (nameOf(entry).toLowerCase() !== "agent")
      refuse(`tools has the rule ${entry}. Name the tool here, and put rules in your settings`);
  const allowedAgents = rules.length
    ? rules.flatMap((entry) => entry.replace(/^[^(]*/, "").match(/[^\s,()]+/g) ?? [])
    : agent.allowedAgents;
  return {
    ...agent,
    tools: agent.tools && [...new Set(agent.tools.map(nameOf))],
    disallowedTools: agent.disallowedTools?.map(nameOf),
    allowedAgents,
  };
}

function namesIn(text: string): string[] {
  return text.match(/[^\s,，、;(]+(\([^)]*\))?/g) ?? [];
}

function canonicalName(names: string[], typed: string): string {
  return names.find((name) => normalized(name) === normalized(typed)) ?? typed;
}

function normalized(text: string): string {
  return text.toLowerCase().replace(/[-_ ]/g, "");
}
