// An agent's Markdown file, as people write it for Tiller, Hadamard or Claude Code.

import { parse } from "node:path";
import * as z from "zod";
import { AgentDefinition } from "../../../../shared/protocol/agent";
import { describeIssues, TillerError } from "../../../../shared/protocol/errors";
import { parseFrontmatter } from "../../../platform/settings/frontmatter";

const { shape } = AgentDefinition;
/** By how they look without case, dashes and underscores. */
const OTHER_KEYS: Record<string, string> = {
  ...{
    allowedtools: "tools",
    maxturns: "maxIterations",
    maxtooliterations: "maxIterations",
    timeout: "timeoutSeconds",
  },
  ...{ agents: "allowedAgents", systempromptmode: "promptMode" },
};
/** They change only how another program shows the agent. */
const COSMETIC_KEYS = /^(color|colour|icon|emoji|version|author|tags|category|license|examples?)$/;
/** It may be a misspelt restriction. */
const GRAVE_KEYS = /too?l|perm|access|al+ow|deny|isol/;
const OTHER_VALUES: Record<string, Record<string, string | undefined>> = {
  model: { haiku: "min", sonnet: "medium", opus: "max", min: "min", medium: "medium", max: "max", inherit: undefined },
  permissionMode: { dontask: "default", auto: "default", inherit: undefined },
  isolation: { none: undefined },
  memory: { none: undefined },
};
const OTHER_TOOLS: Record<string, string> = { task: "Agent", multiedit: "Edit", shell: "Bash" };
const KNOWN_TOOLS =
  /^(mcp__.+|.*\*.*|Read|Glob|Grep|Edit|Write|NotebookEdit|Bash|BashOutput|KillShell|ReadOutput|TodoWrite|AskUserQuestion|ExitPlanMode|WebFetch|WebSearch|LookUp|Skill|Agent|SendMessage|TaskStop|ProposeMemory)$/i;

/** A mistake refuses the whole file, as leaving a line out could give the agent more than was meant. */
export function parseAgent(file: string, text: string): { agent: AgentDefinition; warnings: string[] } {
  const { fields, body } = parseFrontmatter(file, text);
  const refuse = (reason: string): never => {
    throw new TillerError("invalidSettings", `${file}: ${reason}. The agent is not loaded.`);
  };
  if (!fields.size && /^(name|description|\w*tools) *:/i.test(body))
    refuse("its fields need a line of --- above and below them");
  const warnings: string[] = [];
  const given: Record<string, unknown> = {};
  for (const [typed, value] of fields) {
    if (COSMETIC_KEYS.test(typed)) continue;
    const key = fieldOf(typed);
    if (!Object.hasOwn(shape, key) || key === "instructions" || key === "standsAlone") {
      if (GRAVE_KEYS.test(typed)) refuse(`"${typed}" is no field of an agent`);
      warnings.push(`${file}: "${typed}" is no field of an agent, and is ignored.`);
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
  const plainAgent = withPlainTools({ ...agent, name: agent.name.normalize().replace(/\s+/g, "-") }, refuse);
  for (const name of plainAgent.disallowedTools?.filter((tool) => !KNOWN_TOOLS.test(tool)) ?? [])
    warnings.push(`${file}: disallowedTools has "${name}", which is none of Tiller's tools.`);
  return { agent: plainAgent, warnings };
}

export function fieldOf(typed: string): string {
  return spelledAs(Object.keys(shape), OTHER_KEYS[plain(typed)] ?? typed);
}

/** The YAML is read as text, so the schema says what a value is. */
function valueOf(key: keyof typeof shape, value: unknown): unknown {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value.flatMap(namesIn);
  if (typeof value !== "string") return value ?? undefined;
  const field = shape[key];
  const [schema, text] = [field instanceof z.ZodOptional ? field.unwrap() : field, value.replace(/\s+/g, " ").trim()];
  const others = OTHER_VALUES[key] ?? {};
  if (!text || Object.hasOwn(others, plain(text))) return others[plain(text)];
  if (schema instanceof z.ZodArray) return namesIn(text);
  if (schema instanceof z.ZodNumber) return Number(text);
  if (schema instanceof z.ZodBoolean)
    return /^(true|yes|on)$/i.test(text) || (/^(false|no|off)$/i.test(text) ? false : text);
  if (schema instanceof z.ZodEnum) return spelledAs(schema.options, text);
  return key === "model" && /^claude-/.test(text) ? `anthropic/${text}` : text;
}

/** `Agent(a, b)` names the agents that it may use. Any other brackets are a rule, which belongs in the settings. */
function withPlainTools(agent: AgentDefinition, refuse: (reason: string) => never): AgentDefinition {
  const nameOf = (entry: string): string =>
    entry.replace(/\(.*/, "").replace(/.*/, (name) => OTHER_TOOLS[name.toLowerCase()] ?? name);
  let { allowedAgents } = agent;
  for (const entry of agent.tools?.filter((one) => one.includes("(")) ?? []) {
    if (nameOf(entry).toLowerCase() !== "agent")
      refuse(`tools has the rule ${entry}. Name the tool here, and put rules in your settings`);
    allowedAgents = entry.replace(/^[^(]*/, "").match(/[^\s,()]+/g) ?? [];
  }
  return {
    ...agent,
    tools: agent.tools?.map(nameOf),
    disallowedTools: agent.disallowedTools?.map(nameOf),
    allowedAgents,
  };
}

function namesIn(text: string): string[] {
  return text.match(/[^\s,，、;(]+(\([^)]*\))?/g) ?? [];
}

function spelledAs(names: string[], typed: string): string {
  return names.find((name) => plain(name) === plain(typed)) ?? typed;
}

function plain(text: string): string {
  return text.toLowerCase().replace(/[-_ ]/g, "");
}
