import type { AgentDefinition } from "../../../../shared/protocol/agent";
import { textHead } from "../../../../shared/util/truncate";
import type { ContextNote, Step } from "../../../core/agent/step";

const MAX_DESCRIPTION_CHARACTERS = 500;

export function listOf(agents: AgentDefinition[]): ContextNote {
  const lines = agents.map(
    ({ name, description }) => `- ${name}: ${textHead(description, MAX_DESCRIPTION_CHARACTERS)}`,
  );
  return { key: "subagent types", text: lines.join("\n") };
}

/** Until a compaction, the conversation itself shows them. */
export function runningTasks({ state: { tasks }, conversation: { compactions, context } }: Step): ContextNote[] {
  const key = "agents that were running when the conversation was summarised";
  const text = tasks.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return compactions && text && !context.has("workspace") ? [{ key, text }] : [];
}
