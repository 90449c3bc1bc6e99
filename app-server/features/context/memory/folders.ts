import { join } from "node:path";
import type { MemoryScope } from "../../../../shared/features/memory/scope";
import type { SessionAgent } from "../../../../shared/protocol/agent";
import type { Services } from "../../../core/services";
import { configDirectoriesOf, type ConfigDirectory } from "../../../platform/settings/config-directories";

export interface MemoryFolder extends ConfigDirectory {
  scope: MemoryScope;
}

/** The folders that hold a folder of memories for each agent. */
export async function agentMemoryFoldersOf(
  { home, workspaces, environment }: Services,
  roots: string[],
): Promise<MemoryFolder[]> {
  const folders = await workspaces.folders(environment, roots);
  return configDirectoriesOf(home, folders.toReversed()).flatMap(({ path, project }) =>
    ["agent-memory", ...(project ? ["agent-memory-local"] : [])].map((name): MemoryFolder => {
      return { path: join(path, name), project, scope: "agent" };
    }),
  );
}

/** The folders that may hold memories. The first folder of each scope is Tiller's own, where new memories go. */
export async function memoryFoldersOf(
  { home, workspaces, environment }: Services,
  roots: string[],
  agent?: SessionAgent | null,
): Promise<MemoryFolder[]> {
  const folders = await workspaces.folders(environment, roots);
  const directories = configDirectoriesOf(home, folders.toReversed());
  const general = directories.map((directory): MemoryFolder => ({
    ...directory,
    path: join(directory.path, "memory"),
    scope: directory.project ? "project" : "user",
  }));
  if (!agent?.memory) return general;
  const inner = join(
    agent.memory === "local" ? "agent-memory-local" : "agent-memory",
    agent.name.replace(/^\.+|[/\\]/g, "-"),
  );
  const own = directories.filter(({ project }) => Boolean(project) === (agent.memory !== "user"));
  return [
    ...own.map((directory): MemoryFolder => ({ ...directory, path: join(directory.path, inner), scope: "agent" })),
    ...general,
  ];
}
