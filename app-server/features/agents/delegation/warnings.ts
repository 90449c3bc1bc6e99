// The names in an agent's definition that stand for nothing. The agent still loads, without what they were meant to give.

import type { AgentDefinition } from "../../../../shared/protocol/agent";
import { isKind } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import { didYouMean, tierHint, toolWarnings } from "../../../platform/settings/spelling";

export interface KnownNames {
  agents: string[];
  clientTools?: string[];
}

export function warningsOf(agent: AgentDefinition, { agents, clientTools }: KnownNames): string[] {
  const { tools = [], disallowedTools = [], allowedAgents = [] } = agent;
  const missing = allowedAgents.filter((name) => !agents.some((known) => known.toLowerCase() === name.toLowerCase()));
  return [
    ...toolWarnings("tools", tools, clientTools),
    ...toolWarnings("disallowedTools", disallowedTools, clientTools),
    ...missing.map((name) => `allowedAgents has "${name}", which is not an agent.${didYouMean(name, agents)}`),
  ];
}

/** Why no model has this name. A provider that is not set up yet is a gap in this machine's setup, and is not reported. */
export async function modelWarningOf({ models, settings }: Services, model: string): Promise<string | undefined> {
  try {
    models.find((await settings.user()).settings, model);
    return undefined;
  } catch (error) {
    return isKind(error, "unknownModel") ? error.message + tierHint(model) : undefined;
  }
}
