// The context notes that tell the model which agents it can start, and which are running.

import type { AgentDefinition } from "../../../../shared/protocol/agent";
import { textHead } from "../../../../shared/util/truncate";
import type { ContextNote, Step } from "../../../core/agent/step";

const MAX_DESCRIPTION_CHARACTERS = 500;

export function agentListNote(agents: AgentDefinition[]): ContextNote {
  const lines = agents.map(
    ({ name, description }) => `- ${name}: ${textHead(description, MAX_DESCRIPTION_CHARACTERS)}`,
  );
  return { key: "subagent types", text: lines.join("\n") };
}

/** Lists the running agents after a compaction. Before one, the conversation itself shows them. */
export function runningTaskNotes({ state: { tasks }, conversation: { compactions, context } }: Step): ContextNote[] {
  const key = "agents that were running when the conversation was summarised";
  const text = tasks.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return compactions && text && !context.has("workspace") ? [{ key, text }] : [];
}
