// Which tools a model is offered, and with which schemas. One tool that the server rejects would fail every request.

import type { ToolDefinition } from "../../../shared/protocol/model";
import type { Endpoint } from "./request";
import { simpleSchema, validSchema } from "./schemas";

const MAX_NAMES_IN_NOTICE = 5;

/** A conversation sends the same definitions with each request, so each is converted once. */
const converted = {
  valid: new WeakMap<ToolDefinition, ToolDefinition>(),
  simple: new WeakMap<ToolDefinition, ToolDefinition>(),
};

export function fitTools(
  { ref, rules }: Endpoint,
  all: ToolDefinition[],
): { tools: ToolDefinition[]; notices: string[] } {
  const { simpleSchemas = false, rejectedTools = [], maxTools = Infinity } = rules;
  const fitted = editingToolsFor(rules, all).map((tool) => withSchema(tool, simpleSchemas));
  const rejected = fitted.filter(({ name }) => rejectedTools.includes(name));
  const accepted = fitted.filter((tool) => !rejected.includes(tool));
  // Tools of MCP servers go first, from the last one backwards.
  const surplus = new Set(accepted.toSorted((a, b) => Number(isMcpTool(a)) - Number(isMcpTool(b))).slice(maxTools));

  const notices = [];
  if (rejected.length) notices.push(`${ref} rejects the definition of ${namesOf(rejected)}, so it works without.`);
  if (surplus.size) {
    const fix = "Turn off the MCP servers that you do not need.";
    notices.push(`${ref} takes at most ${maxTools} tools, so it works without ${namesOf([...surplus])}. ${fix}`);
  }
  return { tools: accepted.filter((tool) => !surplus.has(tool)), notices };
}

/**
 * A conversation's prompt holds both kinds of editing tool, so it stays the same when the model is switched. Each model
 * gets its own kind, unless the agent has only the other.
 */
function editingToolsFor({ editsWithPatches }: Endpoint["rules"], all: ToolDefinition[]): ToolDefinition[] {
  const replaceable = all.flatMap(({ standsFor = [] }) => standsFor);
  const others = all.filter(({ name }) => !replaceable.includes(name));
  return editsWithPatches || others.length === all.length ? others : all.filter(({ standsFor }) => !standsFor);
}

export function isMcpTool({ name }: ToolDefinition): boolean {
  return name.startsWith("mcp__");
}

function withSchema(tool: ToolDefinition, isSimple: boolean): ToolDefinition {
  const cache = isSimple ? converted.simple : converted.valid;
  let result = cache.get(tool);
  if (!result) {
    const valid = validSchema(tool.inputSchema);
    result = { ...tool, inputSchema: isSimple ? simpleSchema(valid) : valid };
    cache.set(tool, result);
  }
  return result;
}

function namesOf(tools: ToolDefinition[]): string {
  const names = tools.slice(0, MAX_NAMES_IN_NOTICE).map(({ name }) => name);
  const rest = tools.length - names.length;
  return rest ? `${names.join(", ")} and ${rest} more` : names.join(", ");
}
