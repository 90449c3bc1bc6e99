import * as z from "zod";
import { SessionMemory } from "../../protocol/context";
import { MAX_MESSAGE_CHARACTERS, OfSession, OfWorkspace, type MethodTable } from "../../protocol/spec";
import { MemoryScope } from "./scope";
import { MemorySettings } from "./settings";

export const Memory = z
  .object({
    name: z.string().describe("Its scope and its file, as in `project/releases`."),
    path: z.string(),
    scope: MemoryScope,
    title: z.string(),
    content: z.string(),
    keywords: z.string().describe("Further words to find it by, which the model is not sent."),
    always: z.boolean().describe("It joins every session, whatever is asked."),
  })
  .meta({ id: "Memory" });
export type Memory = z.infer<typeof Memory>;

const Found = z.object({ items: z.array(Memory), problems: z.array(z.string()).describe("Files that did not load.") });

export const memoryMethods = {
  "memory/list": { summary: "A folder's memories and the user's.", params: OfWorkspace, result: Found, errors: [] },
  "memory/search": {
    summary: "The memories that fit a text, best first, as far as the budget goes. No model is asked.",
    params: OfWorkspace.extend({
      query: z.string().max(MAX_MESSAGE_CHARACTERS),
      limit: z.int().min(1).max(100).optional().describe("Default: 5."),
      maxTokens: z.int().min(0).optional(),
    }),
    result: Found,
    errors: ["invalidSettings"],
  },
  "memory/updateSettings": {
    summary: "Save these under `memory` in the user's settings.",
    params: MemorySettings,
    result: MemorySettings,
    errors: ["invalidSettings"],
  },
  "session/extractMemory": {
    summary: "Bring a session's notes up to date.",
    params: OfSession,
    result: z.object({ extracted: z.boolean().describe("False if nothing is new."), memory: SessionMemory.nullable() }),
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
    summary: "A session's notes.",
    params: OfSession,
    result: z.object({
      memory: SessionMemory.nullable(),
      prompt: z.object({ system: z.string(), text: z.string() }).describe("What the next extraction would send."),
      summaryMessage: z.string().nullable().describe("The notes as the model would get them after a compaction."),
    }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const memoryEvents = {
  "memory.used": z
    .object({ memories: z.array(Memory.pick({ name: true, path: true, title: true })) })
    .describe("For the latest message."),
};
