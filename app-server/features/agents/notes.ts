import { join } from "node:path";
import type { AgentDefinition } from "../../../shared/protocol/agent";
import type { ContextNote, Step } from "../../core/agent/step";
import { readText } from "../../platform/environment/text";
import { markdownFilesIn, requireOnShelf, shelvesOf } from "../../platform/settings/shelves";

const MAX_DESCRIPTION_CHARACTERS = 500;
const MAX_MEMORY_FILE_BYTES = 1024 * 1024;
const MAX_MEMORY_CHARACTERS = 20_000;

export function listOf(agents: AgentDefinition[]): ContextNote {
  const lines = agents.map(({ name, description }) => `- ${name}: ${description.slice(0, MAX_DESCRIPTION_CHARACTERS)}`);
  return { key: "subagent types", text: lines.join("\n") };
}

/** Until a compaction, the conversation itself shows them. */
export function runningTasks({ state: { tasks }, conversation: { compactions, context } }: Step): ContextNote[] {
  const key = "agents that were running when the conversation was summarised";
  const text = tasks.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return compactions && text && !context.has("workspace") ? [{ key, text }] : [];
}

/** The notes that people keep for one agent. */
export async function memoryOf({
  services: { home },
  state: { agent, cwd },
  environment,
}: Step): Promise<ContextNote[]> {
  if (!agent?.memory) return [];
  const texts = [];
  for (const shelf of shelvesOf(home, [cwd]).filter(({ project }) => Boolean(project) === (agent.memory !== "user"))) {
    const folder = join(
      shelf.path,
      agent.memory === "local" ? "agent-memory-local" : "agent-memory",
      agent.name.replace(/^\.+|[/\\]/g, "-"),
    );
    for (const names of await markdownFilesIn(environment, folder)) {
      const path = join(folder, ...names);
      const isOwn = await requireOnShelf(environment, path, shelf).then(
        () => true,
        () => false,
      );
      texts.push(
        isOwn && (await readText(environment, { from: folder, path, maxBytes: MAX_MEMORY_FILE_BYTES }))?.text.trim(),
      );
    }
  }
  const text = texts.filter(Boolean).join("\n\n").slice(0, MAX_MEMORY_CHARACTERS);
  return text ? [{ key: "your memory", text }] : [];
}
