import { join } from "node:path";
import type { SessionAgent } from "../../../../shared/protocol/agent";
import type { MemoryScope } from "../../../../shared/features/memory/protocol";
import type { Services } from "../../../core/services";
import { shelvesOf, type Shelf } from "../../../platform/settings/config-directories";

export interface Place extends Shelf {
  scope: MemoryScope;
}

/** The folders that may hold memories. Of each scope, the first is Tiller's own, where new ones go. */
export async function placesOf(
  { home, workspaces, environments }: Services,
  roots: string[],
  agent?: SessionAgent | null,
): Promise<Place[]> {
  const folders = await workspaces.folders(environments.local, roots);
  const shelves = shelvesOf(home, folders.toReversed());
  const general = shelves.map((shelf): Place => ({
    ...shelf,
    path: join(shelf.path, "memory"),
    scope: shelf.project ? "project" : "user",
  }));
  if (!agent?.memory) return general;
  const inner = join(
    agent.memory === "local" ? "agent-memory-local" : "agent-memory",
    agent.name.replace(/^\.+|[/\\]/g, "-"),
  );
  const own = shelves.filter(({ project }) => Boolean(project) === (agent.memory !== "user"));
  return [...own.map((shelf): Place => ({ ...shelf, path: join(shelf.path, inner), scope: "agent" })), ...general];
}
