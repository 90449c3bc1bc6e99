import * as z from "zod";
import { SessionAgent } from "./agent";
import { Effort, ModelRef, SpendCap } from "./model";
import { PermissionMode, Rule } from "./permissions";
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
  permissions: z.array(Rule).max(1000).optional().describe("The session's own permission rules."),
  roots: z.array(Path).max(100).optional().describe("The workspace's other folders, each of which has its own rules."),
  spendCap: SpendCap.nullable().optional().describe("This replaces the spend cap that the settings give a session."),
};

const limit = z.int().min(1).max(1000).optional();

/**
 * This table is loaded at every start. Results that describe state or events are imported lazily, because they would
 * load every feature's schemas.
 */
export const sessionMethods = {
  "session/create": {
    summary: "Create a session in a folder. Options that are left out come from the settings.",
    params: z.strictObject({
      cwd: Path.optional().describe(
        "The absolute path of the session's folder. Omit this for an empty scratch folder.",
      ),
      sessionId: z
        .string()
        .regex(/^[A-Za-z0-9][\w.-]{0,99}$/, "use up to 100 letters, digits, dots, dashes and underscores")
        .optional(),
      interactive: z
        .boolean()
        .optional()
        .describe("A person chats here, so the default mode is the `chatMode` of `session/defaults`."),
      autoWorktree: z.boolean().optional().describe("Give the session its own git worktree and branch."),
      bringUncommitted: z
        .boolean()
        .optional()
        .describe("Start the worktree with the user's uncommitted changes. Default: the setting, or true."),
      inActivePath: z
        .boolean()
        .optional()
        .describe("If `cwd` is a project's main path, work in the project's active path."),
      ...options,
    }),
    result: z.object({ sessionId: z.string(), workDir: z.string() }),
    errors: ["folderMissing", "alreadyExists", "notGitRepository", "gitFailed", "unknownModel", "invalidSettings"],
  },
  "session/defaults": {
    summary: "Get the options that a new session would start with.",
    params: OfWorkspace,
    result: async () =>
      z.object({
        options: (await import("./session-options")).SessionOptions,
        chatMode: PermissionMode.describe(
          "The mode of the settings, or else `auto` in a trusted folder and `default` in any other.",
        ),
        isTrusted: z.boolean().describe("Every folder is trusted, so Auto mode holds here."),
        bringUncommitted: z.boolean(),
        warnings: z
          .array(z.string())
          .describe("There is one warning for each part of the settings files that was not understood."),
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
    summary: "Get a session's current state.",
    params: OfSession,
    result: async () => z.object({ state: (await import("./session")).SessionState }),
    errors: ["notFound"],
  },
  "session/list": {
    summary:
      "List a page of sessions. Those that are running or waiting come first, then the pinned ones. Each group has its latest session first.",
    params: z.strictObject({
      cwd: Path.optional().describe("List only the sessions of the project that this folder belongs to."),
      registered: z.boolean().optional().describe("List only the sessions of registered projects."),
      kinds: z.array(SessionKind).min(1).optional().describe("List only sessions of these kinds. Default: `chat`."),
      statuses: z.array(SessionStatus).min(1).optional(),
      archived: z
        .union([z.boolean(), z.literal("any")])
        .optional()
        .describe("True lists only archived sessions, and `any` lists both kinds. Default: false."),
      query: z
        .string()
        .max(500)
        .optional()
        .describe("List only sessions that have all of these words in their title, label, tags or messages."),
      cursor: z
        .string()
        .regex(/^\d:\d+:.+$/, "pass a `nextCursor` as it was given")
        .optional(),
      limit,
    }),
    result: async () =>
      z.object({
        items: z.array((await import("./session")).SessionSummary),
        nextCursor: z.string().nullable(),
        inArchive: z.number().optional().describe("With a `query`, the number of archived matches that were left out."),
      }),
    errors: [],
  },
  "session/watch": {
    summary: "Receive `session/changed` whenever the summary of a session changes. This replaces any earlier watch.",
    params: z.strictObject({ cwd: Path.optional() }),
    result: Nothing,
    errors: [],
  },
  "session/subscribe": {
    summary:
      "Subscribe to a session. The result is a snapshot, after which `session/event` and `session/delta` arrive in one ordered stream.",
    params: z.strictObject({
      sessionId: Id,
      afterSeq: z.int().min(0).optional().describe("The logged events after this one are replayed as notifications."),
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
    summary: "Get a page of earlier events, oldest first, without the parts that were rewound.",
    params: z.strictObject({
      sessionId: Id,
      beforeSeq: z.int().min(1).optional(),
      afterSeq: z.int().min(0).optional().describe("With this, the page starts after this event."),
      limit,
    }),
    result: async () => z.object({ events: z.array((await import("./events")).SessionEvent) }),
    errors: ["notFound"],
  },
  "blob/read": {
    summary:
      "Read a blob that an event names, or a range of its bytes. A blob is an image, a long result or an artifact's file.",
    params: z.strictObject({ blobId: Id, offset: z.int().min(0).optional(), length: z.int().min(1).optional() }),
    result: z.object({ base64: z.string() }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
