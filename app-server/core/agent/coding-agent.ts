import type { SessionState } from "../../../shared/protocol/session";
import { compactCommand } from "../context/compact-command";
import type { FeatureHost } from "../feature-host";
import { instructionFiles } from "./instruction-files";
import { mayLeaveSandbox } from "./permissions-note";
import { sessionNotes } from "./session-notes";
import { helpCommand, permissionsCommand } from "./slash-commands";
import type { Agent, AgentHooks } from "./step";
import system from "./system-prompt.md";

const builtIn: AgentHooks = {
  async toolset(step) {
    const { builtInTools } = await import("../tools/built-in");
    return { tools: builtInTools(await mayLeaveSandbox(step)), context: sessionNotes() };
  },
  commands: () => [compactCommand, permissionsCommand],
};
const instructions: AgentHooks = { toolset: () => ({ context: instructionFiles() }) };
const help: AgentHooks = { commands: () => [helpCommand] };

/** An agent with Tiller's system prompt and built-in tools. The first hook's `aroundCall` is the outermost wrapper. */
export function codingAgent(hooks: (AgentHooks | undefined)[]): Agent {
  return { system, hooks: [builtIn, instructions, ...hooks.filter((one) => one !== undefined)] };
}

/**
 * The agent of a chat, with the hooks of every feature. `/help` comes last, so that a user's own command can take that
 * name.
 */
export function chatAgent(features: FeatureHost): Agent {
  return codingAgent([...features.all("hooks"), help]);
}

export function agentOf(features: FeatureHost, state: SessionState): Agent {
  return features.kindOf(state).agent ?? chatAgent(features);
}
