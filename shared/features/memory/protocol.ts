import * as z from "zod";
import { SessionMemory } from "../../protocol/context";
import { MAX_MESSAGE_CHARACTERS, OfSession, OfWorkspace, type MethodTable } from "../../protocol/spec";
import { MemoryScope } from "./scope";
import { MemorySettings } from "./settings";

export const Memory = z
  .object({
    name: z.string().describe("The memory's scope and file name, as in `project/releases`."),
    path: z.string(),
    scope: MemoryScope,
    title: z.string(),
    content: z.string(),
    keywords: z.string().describe("Extra words for finding the memory, which are not sent to the model."),
    always: z.boolean().describe("If true, the memory is added to every session, whatever the user asks."),
  })
  .meta({ id: "Memory" });
export type Memory = z.infer<typeof Memory>;

const Found = z.object({
  items: z.array(Memory),
  problems: z.array(z.string()).describe("There is one message for each file that failed to load."),
});

export const memoryMethods = {
  "memory/list": {
    summary: "List a folder's memories and the user's.",
    params: OfWorkspace,
    result: Found,
    errors: [],
  },
  "memory/search": {
    summary: "Find the memories that match a text, best match first, up to the token budget. No model is used.",
    params: OfWorkspace.extend({
      query: z.string().max(MAX_MESSAGE_CHARACTERS),
      limit: z.int().min(1).max(100).optional().describe("The maximum number of memories. Default: 5."),
      maxTokens: z.int().min(0).optional(),
    }),
    result: Found,
    errors: ["invalidSettings"],
  },
  "memory/updateSettings": {
    summary: "Save these options under `memory` in the user's settings.",
    params: MemorySettings,
    result: MemorySettings,
    errors: ["invalidSettings"],
  },
  "session/extractMemory": {
    summary: "Bring a session's notes up to date.",
    params: OfSession,
    result: z.object({
      extracted: z.boolean().describe("This is false if nothing has happened since the last extraction."),
      memory: SessionMemory.nullable(),
    }),
    errors: [
      "notFound",
      "noModel",
      "missingKey",
      "authentication",
      "unreachable",
      "unknownModel",
      "providerBusy",
      "providerRefused",
      "contextOverflow",
      "spendCap",
      "goalBudget",
    ],
  },
  "session/memory": {
    summary: "Get a session's notes.",
    params: OfSession,
    result: z.object({
      memory: SessionMemory.nullable(),
      prompt: z
        .object({ system: z.string(), text: z.string() })
        .describe("The prompt that the next extraction would send."),
      summaryMessage: z.string().nullable().describe("The notes as the model would get them after a compaction."),
    }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const memoryEvents = {
  "memory.used": z
    .object({ memories: z.array(Memory.pick({ name: true, path: true, title: true })) })
    .describe("These memories were added to the context for the latest message."),
};
