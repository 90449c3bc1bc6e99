import type { memoryMethods } from "../../../../shared/features/memory/protocol";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { withoutUndefined } from "../../../core/sessions/create";
import { workspaceAt } from "../../../platform/environment/paths";
import type { MemoryLibraries } from "./libraries";
import { withinBudget } from "./library";
import { DEFAULT_LIMIT, DEFAULT_MAX_TOKENS } from "./context";
import { describeNotes, extractNotes } from "./session-memory";

export function handlers(services: Services, libraries: MemoryLibraries): Pick<Handlers, keyof typeof memoryMethods> {
  const { settings, environment } = services;
  return {
    async "memory/list"(workspace) {
      const library = await libraries.of(await workspaceAt(environment, workspace));
      return { items: library?.all ?? [], problems: library?.problems ?? [] };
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
