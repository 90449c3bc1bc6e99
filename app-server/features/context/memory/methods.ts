import type { memoryMethods } from "../../../../shared/features/memory/protocol";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { withoutUndefined } from "../../../core/sessions/create";
import { workspaceAt } from "../../../platform/environment/paths";
import { editingHandlers } from "./editing";
import { agentMemoryFoldersOf } from "./folders";
import type { MemoryLibraries } from "./libraries";
import { withinBudget } from "./library";
import { DEFAULT_LIMIT, DEFAULT_MAX_TOKENS } from "./context";
import { describeNotes, extractNotes } from "./session-memory";

export function handlers(services: Services, libraries: MemoryLibraries): Pick<Handlers, keyof typeof memoryMethods> {
  const { settings, environment } = services;
  return {
    ...editingHandlers(services),

    async "memory/list"({ withAgents, ...workspace }) {
      const roots = await workspaceAt(environment, workspace);
      const found = [
        await libraries.of(roots),
        withAgents ? await libraries.ofFolders(await agentMemoryFoldersOf(services, roots)) : undefined,
      ].filter((library) => library !== undefined);
      return {
        items: found.flatMap(({ all }) => all),
        problems: found.flatMap(({ problems }) => problems),
        unusable: found.flatMap(({ unusable }) => unusable),
      };
    },

    async "memory/search"({ query, limit = DEFAULT_LIMIT, maxTokens, ...workspace }) {
      const library = await libraries.of(await workspaceAt(environment, workspace));
      const budget = maxTokens ?? (await settings.user()).settings.memory?.maxTokens ?? DEFAULT_MAX_TOKENS;
      return { items: withinBudget(library?.search(query, limit) ?? [], budget), problems: library?.problems ?? [] };
    },

    async "memory/updateSettings"(changes) {
      await settings.edit(() =>
        Object.entries(withoutUndefined(changes)).map(([key, value]) => ({ path: ["memory", key], value })),
      );
      return (await settings.user()).settings.memory ?? {};
    },

    "session/extractMemory": ({ sessionId }) => extractNotes(services, sessionId),
    "session/memory": ({ sessionId }) => describeNotes(services, sessionId),
  };
}
