import type { SessionAgent } from "../../../shared/protocol/agent";
import { TillerError } from "../../../shared/protocol/errors";
import { matchesWildcards } from "../../../shared/util/wildcards";
import type { Tool } from "../tools/tool";
import type { Step, Toolset } from "./step";

/** The tools that the hooks offer, limited to those that the session's agent and all its ancestors may use. */
export async function buildToolset(step: Step): Promise<Toolset> {
  const all = await Promise.all(step.agent.hooks.map(async (hook) => (await hook.toolset?.(step)) ?? {}));
  const { agent } = step.state;
  // If two tools have the same name the later wins, so that a client can replace a built-in tool.
  const offered = [...new Map(all.flatMap(({ tools = [] }) => tools).map((tool) => [tool.name, tool])).values()];
  for (const server of agent?.requiredMcpServers ?? []) {
    if (offered.some(({ name }) => isNamedIn([`mcp__${server.replace(/[^\w-]/g, "_")}`], name))) continue;
    throw new TillerError(
      "notFound",
      `The agent ${agent?.name} needs the MCP server "${server}", which is not set up or not connected.`,
    );
  }
  const unknown =
    agent?.standsAlone &&
    !step.state.lineage &&
    agent.tools?.find((wanted) => !offered.some(({ name }) => isNamedIn([wanted], name)));
  if (unknown)
    throw new TillerError(
      "notFound",
      `The agent ${agent.name} needs the tool ${unknown}, and there is none of that name.`,
    );
  // A client that has replaced a tool would not want another tool to do its work.
  const replaced = offered.flatMap(({ name, inputSchema }) => (inputSchema ? name : []));
  const tools = offered.filter(
    (tool) =>
      !tool.standsFor?.some((name) => replaced.includes(name)) &&
      [step.state, ...step.ancestors].every((one) => mayUseTool(one.agent, tool)),
  );
  return {
    tools,
    deferred: new Set(tools.filter(({ offeredAfter }) => offeredAfter && !agent?.tools)),
    checkedAtSeq: 0,
    contextSources: agent?.standsAlone ? [] : all.flatMap(({ context }) => context ?? []),
    images: new Map(),
    isInPrompt: false,
  };
}

/** A tool that stands for others is allowed along with all of them, and is withheld along with any of them. */
function mayUseTool(agent: SessionAgent | null, { name, standsFor }: Tool): boolean {
  if (!standsFor) return mayUse(agent, name);
  const isWithheld = [name, ...standsFor].some((one) => isNamedIn(agent?.disallowedTools ?? [], one));
  return !isWithheld && (mayUse(agent, name) || standsFor.every((one) => mayUse(agent, one)));
}

export function mayUse(agent: SessionAgent | null, toolName: string): boolean {
  return isNamedIn(agent?.tools ?? ["*"], toolName) && !isNamedIn(agent?.disallowedTools ?? [], toolName);
}

/** As in a rule, `mcp__github` means all of that server's tools. */
function isNamedIn(names: string[], toolName: string): boolean {
  return names.some((one) =>
    matchesWildcards(one.toLowerCase().replace(/^mcp__(?!.*__).+/, "$&__*"), toolName.toLowerCase()),
  );
}
