import * as z from "zod";
import { SessionMemory } from "../../protocol/context";
import { confirm, MAX_MESSAGE_CHARACTERS, OfSession, OfWorkspace, Path, type MethodTable } from "../../protocol/spec";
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
    version: z.string().describe("The hash of the memory's file."),
  })
  .meta({ id: "Memory" });
export type Memory = z.infer<typeof Memory>;

const Found = z.object({
  items: z.array(Memory),
  problems: z.array(z.string()).describe("There is one message for each file that failed to load."),
});

const OfMemory = OfWorkspace.extend({ path: Path.describe("A `path` from `memory/list`.") });

export const memoryMethods = {
  "memory/list": {
    summary: "List a folder's memories and the user's.",
    params: OfWorkspace.extend({
      withAgents: z.boolean().optional().describe("Also list the memories of agents, as `agent/AGENT/NAME`."),
    }),
    result: Found.extend({
      unusable: z
        .array(z.object({ path: z.string(), scope: MemoryScope, problem: z.string() }))
        .describe("The files that `problems` is about."),
    }),
    errors: [],
  },
  "memory/read": {
    summary: "Read a memory's file, with its frontmatter.",
    params: OfMemory,
    result: z.object({ text: z.string(), version: z.string() }),
    errors: ["notFound", "folderMissing", "forbidden", "tooLarge"],
  },
  "memory/save": {
    summary:
      "Add a memory, or replace the text of the one at `path`. A text that Tiller would not use, such as one with a secret, is refused.",
    params: OfWorkspace.extend({
      text: z.string().max(MAX_MESSAGE_CHARACTERS).describe("The whole file, with any frontmatter."),
      path: Path.optional().describe("Default: a new file, which is named after the text."),
      scope: z.enum(["project", "user"]).optional().describe("Where a new file goes. Default: `project`."),
      baseVersion: z
        .string()
        .nullable()
        .optional()
        .describe("The save is refused unless the file has this version. Default: the file must not exist yet."),
    }),
    result: z.object({ path: z.string(), version: z.string() }),
    errors: ["notFound", "folderMissing", "forbidden", "tooLarge", "conflict", "alreadyExists", "invalidSettings"],
  },
  "memory/delete": {
    summary: "Delete a memory's file. To undo that, pass the returned `text` and the same `path` to `memory/save`.",
    params: OfMemory.extend({
      baseVersion: z.string().optional().describe("The deletion is refused unless the file has this version."),
      confirm,
    }),
    result: z.object({ text: z.string().nullable().describe("This is null if the file could not be read.") }),
    errors: ["notFound", "folderMissing", "forbidden", "tooLarge", "conflict", "confirmationRequired"],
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
