// Memories are Markdown files that people maintain. The model is given the relevant ones, and can only propose changes.

import type { Memory, memoryMethods } from "../../../../shared/features/memory/protocol";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { Tool } from "../../../core/tools/tool";
import { tokensOfMessages } from "../../../platform/models/size";
import { memoryContext } from "./context";
import { MemoryLibraries } from "./libraries";

/** Session notes are taken each time that the conversation has grown by this much. */
const NOTES_INTERVAL = { tokens: 30_000, messages: 5 };

export interface Memories extends Feature<keyof typeof memoryMethods> {
  /** For an agent that is given memories and may propose none. */
  readOnlyHooks: AgentHooks;
  /** All the memories of a folder, with the best matches for the text first. */
  ranked(cwd: string, text: string): Promise<Memory[]>;
}

export function memory(services: Services): Memories {
  const libraries = new MemoryLibraries(services);
  let tools: Promise<{ forChats: Tool; forDreams: Tool }> | undefined;
  async function loadTools(): Promise<{ forChats: Tool; forDreams: Tool }> {
    const { proposeMemory } = await import("./tool");
    return { forChats: proposeMemory(libraries, false), forDreams: proposeMemory(libraries, true) };
  }

  return {
    name: "memory",
    methods: {
      routes: ["memory/*", "session/extractMemory", "session/memory"],
      table: async () => (await import("../../../../shared/features/memory/protocol")).memoryMethods,
      handlers: async () => (await import("./methods")).handlers(services, libraries),
    },
    hooks: {
      async toolset({ ancestors }) {
        const { forChats, forDreams } = await (tools ??= loadTools());
        return {
          tools: [ancestors.at(-1)?.kind === "dream" ? forDreams : forChats],
          context: memoryContext(libraries),
        };
      },
      async afterAnswer({ state: { sessionId, lineage, agent }, conversation }) {
        const unnoted = conversation
          .withMemory(conversation.messages)
          .filter(({ origin }) => origin !== "note" && origin !== "summary");
        if (
          lineage ||
          agent?.standsAlone ||
          unnoted.length < NOTES_INTERVAL.messages ||
          tokensOfMessages(unnoted) < NOTES_INTERVAL.tokens
        )
          return;
        if ((await services.settings.user()).settings.memory?.sessionMemoryEnabled === false) return;
        // The turn does not wait for the notes. If they fail, a later compaction reads the conversation itself.
        (await import("./session-memory")).extractNotes(services, sessionId).catch(() => undefined);
      },
      commands: () => [
        {
          name: "memory",
          description: "List memories and proposals, and decide on those",
          argumentHint: "proposals, apply ID, reject ID",
          run: async (step, args) => (await import("./command")).runCommand(libraries, step, args),
        },
      ],
    },
    readOnlyHooks: { toolset: () => ({ context: memoryContext(libraries) }) },
    async ranked(cwd, text) {
      const library = await libraries.of([cwd]);
      return library ? [...new Set([...library.search(text, 100), ...library.all])] : [];
    },
  };
}
