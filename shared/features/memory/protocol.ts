import * as z from "zod";
import { Id, MAX_MESSAGE_CHARACTERS, Nothing, OfSession, OfWorkspace, Path, type MethodTable } from "../../protocol/spec";
import { Task } from "../../protocol/task";

export const MemoryScope = z.enum(["user", "project", "agent"]);
export type MemoryScope = z.infer<typeof MemoryScope>;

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

export const MemorySettings = z
  .strictObject({
    maxTokens: z.int().min(0).optional().describe("Of the memories that join one message. Default: 2000."),
    sessionMemoryEnabled: z.boolean().optional().describe("Take notes on a long session. Default: true."),
    autoDreamEnabled: z.boolean().optional().describe("Default: false."),
    dreamMinHours: z.number().min(0).optional().describe("Between two automatic dreams. Default: 24."),
    dreamMinSessions: z.int().min(0).optional().describe("Since the last dream. Default: 5."),
    dreamMaxTokens: z.int().min(0).optional().describe("What one dream may spend. Default: 200,000."),
  })
  .meta({ id: "MemorySettings" });
export type MemorySettings = z.infer<typeof MemorySettings>;

export const SessionMemory = z.object({
  notes: z.string(),
  upToSeq: z.number().describe("The last event that they cover."),
});
export type SessionMemory = z.infer<typeof SessionMemory>;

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

export const ruleMethods = {
  "rule/why": {
    summary: "Each rule file, whether it has joined the session's context, and why.",
    params: OfSession,
    result: z.object({
      items: z.array(
        z.object({
          path: z.string(),
          scope: z.enum(["user", "project"]),
          priority: z.number(),
          applies: z.boolean(),
          why: z.string(),
        }),
      ),
      problems: z.array(z.string()),
    }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

const DreamGate = z.enum(["disabled", "running", "tooSoon", "tooFewSessions"]).nullable();

export const dreamMethods = {
  "dream/state": {
    summary: "When a project last dreamt, and what holds an automatic dream back.",
    params: z.strictObject({ cwd: Path }),
    result: z.object({
      enabled: z.boolean(),
      isRunning: z.boolean(),
      lastDreamAt: z.number().nullable(),
      sessionsSince: z.number(),
      blockedBy: DreamGate,
    }),
    errors: ["folderMissing", "invalidSettings"],
  },
  "dream/start": {
    summary: "Start a task that reads the project's recent sessions and proposes memories. One runs at a time.",
    params: z.strictObject({
      cwd: Path,
      sessionId: Id.optional().describe("Whose model to use. It does not count towards the gate."),
      extraContext: z.string().max(20_000).optional(),
      auto: z.boolean().optional().describe("Only if the gates are open."),
    }),
    result: z.object({ task: Task.nullable(), blockedBy: DreamGate }),
    errors: ["notFound", "folderMissing", "invalidSettings", "unknownModel"],
  },
} as const satisfies MethodTable;

export const Buddy = z
  .strictObject({
    name: z.string().trim().min(1).max(40),
    persona: z.string().trim().max(2000).optional(),
    muted: z.boolean().optional(),
    pets: z.int().min(0).optional(),
  })
  .meta({ id: "Buddy" });
export type Buddy = z.infer<typeof Buddy>;

const BuddyState = z.object({
  buddy: Buddy.nullable(),
  muted: z.boolean(),
  promptContext: z.string().nullable().describe("What it adds for the model."),
});

export const buddyMethods = {
  "buddy/get": { summary: "The user's companion.", params: Nothing, result: BuddyState, errors: ["invalidSettings"] },
  "buddy/hatch": {
    summary: "Make one, in place of any other.",
    params: Buddy.pick({ name: true, persona: true }),
    result: BuddyState,
    errors: ["invalidSettings"],
  },
  "buddy/pet": { summary: "Pet it.", params: Nothing, result: BuddyState, errors: ["notFound", "invalidSettings"] },
  "buddy/mute": {
    summary: "Muted, it adds nothing.",
    params: z.strictObject({ muted: z.boolean() }),
    result: BuddyState,
    errors: ["notFound", "invalidSettings"],
  },
} as const satisfies MethodTable;
