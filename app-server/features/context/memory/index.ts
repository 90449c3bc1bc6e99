// Memories are Markdown files that people keep. The model is given those that fit, and can only propose others.

import type { Memory, memoryMethods } from "../../../../shared/features/memory/protocol";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { tokensOfMessages } from "../../../platform/models/size";
import { Libraries } from "./libraries";
import { recall } from "./recall";
import { proposeMemory } from "./tool";

/** Notes are taken each time that the conversation has grown by this much. */
const LONG = { tokens: 30_000, messages: 5 };

export interface Memories extends Feature<keyof typeof memoryMethods> {
  /** For an agent that is given memories and may propose none. */
  readOnlyHooks: AgentHooks;
  /** All of a folder's, with those that fit the text first. */
  ranked(cwd: string, text: string): Promise<Memory[]>;
}

export function memory(services: Services): Memories {
  const libraries = new Libraries(services);
  const [forChats, forDreams] = [proposeMemory(libraries, false), proposeMemory(libraries, true)];

  return {
    name: "memory",
    methods: {
      routes: ["memory/*", "session/extractMemory", "session/memory"],
      table: async () => (await import("../../../../shared/features/memory/protocol")).memoryMethods,
      handlers: async () => (await import("./methods")).handlers(services, libraries),
    },
    hooks: {
      toolset: ({ ancestors }) => ({
        tools: [ancestors.at(-1)?.kind === "dream" ? forDreams : forChats],
        context: recall(libraries),
      }),
      async afterAnswer({ state: { sessionId, lineage, agent }, conversation }) {
        const unnoted = conversation
          .withMemory(conversation.messages)
          .filter(({ origin }) => origin !== "note" && origin !== "summary");
        if (lineage || agent?.standsAlone || unnoted.length < LONG.messages || tokensOfMessages(unnoted) < LONG.tokens)
          return;
        if ((await services.settings.user()).settings.memory?.sessionMemoryEnabled === false) return;
        // The turn does not wait. A failure costs only the shortcut: a compaction then reads the conversation itself.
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
    readOnlyHooks: { toolset: () => ({ context: recall(libraries) }) },
    async ranked(cwd, text) {
      const library = await libraries.of([cwd]);
      return library ? [...new Set([...library.search(text, 100), ...library.all])] : [];
    },
  };
}
