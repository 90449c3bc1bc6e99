import * as z from "zod";
import { SessionAgent } from "./agent";
import { PermissionMode, Rule } from "./approval";
import { Effort, ModelRef, SpendCap } from "./model";
import { SessionKind } from "./session-kind";
import { SessionStatus } from "./session-status";
import { Id, Nothing, OfSession, OfWorkspace, Path, type MethodTable } from "./spec";

const options = {
  title: z.string().max(200).optional(),
  label: z.string().max(200).optional(),
  pinned: z.boolean().optional(),
  tags: z.array(z.string().trim().min(1).max(100)).max(50).optional(),
  metadata: z
    .record(z.string(), z.unknown())
    .refine((value) => JSON.stringify(value).length <= 16_000, "is over 16,000 characters as JSON")
    .optional(),
  model: ModelRef.optional(),
  agent: SessionAgent.nullable().optional(),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional(),
  permissions: z.array(Rule).max(1000).optional().describe("The session's own rules."),
  roots: z.array(Path).max(100).optional().describe("Further folders of the workspace, each with its own rules."),
  spendCap: SpendCap.nullable().optional().describe("In place of the cap for a session in the settings."),
};

const limit = z.int().min(1).max(1000).optional();

/** This table loads at every start. The results that describe state or events would load every feature's schemas with it. */
export const sessionMethods = {
  "session/create": {
    summary: "Create a session in a folder. Options that are left out come from the settings.",
    params: z.strictObject({
      cwd: Path.optional().describe("An absolute path. Omit for an empty scratch folder."),
      sessionId: z
        .string()
        .regex(/^[A-Za-z0-9][\w.-]{0,99}$/, "use up to 100 letters, digits, dots, dashes and underscores")
        .optional(),
      autoWorktree: z.boolean().optional().describe("Work in a git worktree and branch of the session's own."),
      bringUncommitted: z.boolean().optional().describe("Start the worktree with the user's uncommitted changes."),
      inActivePath: z.boolean().optional().describe("If `cwd` is a project's main path, work in its active one."),
      ...options,
    }),
    result: z.object({ sessionId: z.string(), workDir: z.string() }),
    errors: ["folderMissing", "alreadyExists", "notGitRepository", "gitFailed", "unknownModel", "invalidSettings"],
  },
  "session/defaults": {
    summary: "What a new session would start with.",
    params: OfWorkspace,
    result: async () =>
      z.object({
        options: (await import("./session-options")).SessionOptions,
        bringUncommitted: z.boolean(),
        warnings: z.array(z.string()).describe("Parts of the settings files that were not understood."),
        needsTrust: z
          .boolean()
          .describe("The folder has allow rules, hooks, MCP servers or a setup command that wait for `folder/trust`."),
      }),
    errors: ["invalidSettings"],
  },
  "session/update": {
    summary:
      "Change a session's title, label, pin, tags, metadata, model, agent, effort, mode, rules, roots or spend cap.",
    params: z.strictObject({ sessionId: Id, ...options }),
    result: Nothing,
    errors: ["notFound", "unknownModel", "folderMissing", "readOnly"],
  },
  "session/get": {
    summary: "A session's present state.",
    params: OfSession,
    result: async () => z.object({ state: (await import("./session")).SessionState }),
    errors: ["notFound"],
  },
  "session/list": {
    summary: "A page of sessions: first those that run or wait, then the pinned, each with the latest first.",
    params: z.strictObject({
      cwd: Path.optional().describe("Only the project that this folder is a path of."),
      registered: z.boolean().optional().describe("Only registered projects."),
      kinds: z.array(SessionKind).min(1).optional().describe("Default: `chat`."),
      statuses: z.array(SessionStatus).min(1).optional(),
      archived: z
        .union([z.boolean(), z.literal("any")])
        .optional()
        .describe("Default: false."),
      query: z.string().max(500).optional().describe("Words that are all in its title, label, tags or messages."),
      cursor: z
        .string()
        .regex(/^\d:\d+:.+$/, "pass a `nextCursor` as it was given")
        .optional(),
      limit,
    }),
    result: async () =>
      z.object({ items: z.array((await import("./session")).SessionSummary), nextCursor: z.string().nullable() }),
    errors: [],
  },
  "session/watch": {
    summary: "Receive `session/changed` whenever the summary of a session changes. Replaces an earlier watch.",
    params: z.strictObject({ cwd: Path.optional() }),
    result: Nothing,
    errors: [],
  },
  "session/subscribe": {
    summary: "Open or resume a session: a snapshot, then `session/event` and `session/delta` in one order.",
    params: z.strictObject({
      sessionId: Id,
      afterSeq: z.int().min(0).optional().describe("Events after this one are sent as notifications, from the log."),
    }),
    result: async () => (await import("./session")).Snapshot,
    errors: ["notFound"],
  },
  "session/unsubscribe": {
    summary: "End a subscription.",
    params: OfSession,
    result: Nothing,
    errors: [],
  },
  "session/events": {
    summary: "A page of earlier events, oldest first, without the stretches that were rewound.",
    params: z.strictObject({ sessionId: Id, beforeSeq: z.int().min(1).optional(), limit }),
    result: async () => z.object({ events: z.array((await import("./events")).SessionEvent) }),
    errors: ["notFound"],
  },
  "blob/read": {
    summary: "An image, a long result or an artifact's file that an event names, or a range of its bytes.",
    params: z.strictObject({ blobId: Id, offset: z.int().min(0).optional(), length: z.int().min(1).optional() }),
    result: z.object({ base64: z.string() }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
