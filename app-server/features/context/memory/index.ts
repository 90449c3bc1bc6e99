// Memories are Markdown files that people keep. The model is given those that fit, and can only propose others.

import { memoryMethods, type Memory } from "../../../../shared/features/memory/protocol";
import type { Ability } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { tokensOfMessages } from "../../../platform/models/size";
import { Libraries } from "./libraries";
import { recall } from "./recall";
import { proposeMemory } from "./tool";

/** Notes are taken each time that the conversation has grown by this much. */
const LONG = { tokens: 30_000, messages: 5 };

export interface Memories {
  ability: Ability;
  /** Is given memories, and leaves none. */
  readOnly: Ability;
  handlers: Pick<Handlers, keyof typeof memoryMethods>;
  /** All of a folder's, with those that fit the text first. */
  ranked(cwd: string, text: string): Promise<Memory[]>;
}

export function memories(services: Services): Memories {
  const libraries = new Libraries(services);
  const [forChats, forDreams] = [proposeMemory(libraries, false), proposeMemory(libraries, true)];

  return {
    ability: {
      equip: ({ ancestors }) => ({
        tools: [ancestors.at(-1)?.kind === "dream" ? forDreams : forChats],
        source: recall(libraries),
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
    readOnly: { equip: () => ({ source: recall(libraries) }) },
    handlers: lazyHandlers(memoryMethods, async () => (await import("./methods")).handlers(services, libraries)),
    async ranked(cwd, text) {
      const library = await libraries.of([cwd]);
      return library ? [...new Set([...library.search(text, 100), ...library.all])] : [];
    },
  };
}
