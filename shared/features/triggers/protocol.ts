// A trigger is something that happened outside. Related ones share a thread, which sessions follow.

import * as z from "zod";
import { PermissionMode } from "../../protocol/approval";
import { BaseUrl } from "../../protocol/model";
import { Id, Nothing, Path, type MethodTable } from "../../protocol/spec";

export const MAX_TRIGGER_CHARACTERS = 100_000;

const Line = z
  .string()
  .trim()
  .min(1)
  .max(300)
  .regex(/^\P{Cc}*$/u, "it holds a line break or a control character");
const Command = z
  .string()
  .trim()
  .min(1)
  .max(10_000)
  .refine((text) => !text.includes("\0"), "it holds a NUL");
const seconds = z.number().positive().max(86_400);

export const ThreadId = Line.describe("Such as `branch:NAME`, `github:OWNER/REPOSITORY#12`, or any name of your own.");

/** What any source says of a trigger. */
export const TriggerContent = z.strictObject({
  id: Line.describe("One delivery for each id of a source in a project. A repeat succeeds."),
  threadId: ThreadId.optional().describe("Default: the source's name."),
  text: z.string().max(MAX_TRIGGER_CHARACTERS).regex(/\S/, "it is empty"),
  type: Line.optional().describe("For rules, such as `check_run.completed`."),
  sender: Line.optional(),
  url: z.string().max(2000).optional(),
});
export type TriggerContent = z.infer<typeof TriggerContent>;

export const TriggerFate = z
  .enum(["pending", "ignored", "filtered", "delivered", "routed", "declined", "speculated", "failed"])
  .describe("`ignored` by a rule, `filtered` by the source's policy, `declined` by the Router.")
  .meta({ id: "TriggerFate" });
export type TriggerFate = z.infer<typeof TriggerFate>;

export const Trigger = z
  .object({
    ...TriggerContent.shape,
    triggerId: z.string(),
    project: z.string(),
    source: z.string(),
    threadId: z.string(),
    receivedAt: z.number(),
    fate: TriggerFate,
    reason: z.string(),
    sessionIds: z.array(z.string()).describe("Those that it went to."),
  })
  .meta({ id: "Trigger" });
export type Trigger = z.infer<typeof Trigger>;

const pattern = z.string().min(1).optional();
export const TriggerRule = z
  .strictObject({ type: pattern, sender: pattern, thread: pattern, text: pattern })
  .refine((rule) => Object.keys(rule).length > 0, "name a type, a sender, a thread or a text")
  .describe("All that it names must match, in any letter case. `*` is any text.");
export type TriggerRule = z.infer<typeof TriggerRule>;

export const TriggerSource = z
  .strictObject({
    kind: z
      .enum(["script", "github", "webhook", "schedule", "files", "editorTasks"])
      .optional()
      .describe("Default: `script`, for what `tiller trigger` sends under this name."),
    project: Path.optional().describe("The folder that it is about. Only `script` and `editorTasks` do without."),
    ignore: z.array(TriggerRule).max(200).optional(),
    only: z.array(TriggerRule).max(200).optional().describe("All else is ignored."),
    policy: z
      .string()
      .max(10_000)
      .optional()
      .describe("What deserves work, for the `min` model. `github` and `webhook` have a default. Empty: no judging."),
    permissionMode: PermissionMode.optional().describe(
      "The widest mode of a session that it wakes. Default: `default` for `github` and `webhook`, else no limit.",
    ),
    burstSeconds: z.number().min(0).max(600).optional().describe("The quiet that ends a burst. Default: 2, or 0.2."),
    perMinute: z.int().min(1).optional().describe("New triggers that pass the rules. Default: 600, or 3,000."),
    secretEnv: z.string().optional().describe("The variable with the webhook's secret."),
    secretCommand: z.string().optional().describe("A shell command that prints it."),
    repository: z
      .string()
      .regex(/^[\w.-]+\/[\w.-]+$/, "write OWNER/REPOSITORY")
      .optional()
      .describe("`github`: the only one that it speaks for."),
    pollSeconds: seconds.optional().describe("`github`: ask this often, for a machine with no public address."),
    tokenEnv: z.string().optional().describe("`github`: the variable with a token for polling."),
    tokenCommand: z.string().optional().describe("A shell command that prints it. Default: `gh auth token`."),
    apiUrl: BaseUrl.optional().describe("Of GitHub Enterprise Server."),
    cron: z.string().optional().describe("`schedule`: such as `0 9 * * 1-5`."),
    at: z.string().optional().describe("`schedule`: once, such as `2027-01-05T09:00`."),
    timezone: z.string().optional().describe("Default: this machine's."),
    paths: z.array(z.string().min(1)).max(100).optional().describe("`files`: globs from the project."),
    text: z.string().max(20_000).optional().describe("`schedule` and `files`: what to do."),
    thread: ThreadId.optional().describe("`schedule` and `files`. Default: the source's name."),
  })
  .meta({ id: "TriggerSource" });
export type TriggerSource = z.infer<typeof TriggerSource>;

export const TriggerSettings = z.strictObject({
  listener: z
    .strictObject({
      port: z.int().min(0).max(65_535).describe("0 takes a free one."),
      host: z.string().optional().describe("Default: 127.0.0.1."),
    })
    .optional()
    .describe("For webhooks. Without it, nothing listens."),
  sources: z.record(z.string(), TriggerSource).optional(),
});
export type TriggerSettings = z.infer<typeof TriggerSettings>;

export const SourceStatus = z
  .object({
    name: z.string(),
    kind: TriggerSource.shape.kind.unwrap(),
    project: z.string().nullable(),
    detail: z.string().describe("Such as its address, or when it fires next."),
    problem: z.string().nullable().describe("Why it is not working."),
  })
  .meta({ id: "SourceStatus" });
export type SourceStatus = z.infer<typeof SourceStatus>;

export const Receipt = z.object({ triggerId: z.string(), isRepeat: z.boolean(), fate: TriggerFate });
export type Receipt = z.infer<typeof Receipt>;

const Following = z.strictObject({ sessionId: Id, threadId: ThreadId });
const Sources = z.object({ items: z.array(SourceStatus) });

export const triggerMethods = {
  "trigger/ingest": {
    summary: "Hand in a trigger from a script of your own. Returns once it is stored.",
    params: TriggerContent.extend({
      cwd: Path.describe("Any folder of the project, or of one of its worktrees."),
      source: Line,
      check: Command.optional().describe("A command that fails now. With it, speculation may try a fix."),
      isOwn: z.boolean().optional().describe("One of Tiller's own commands caused it, so it is only recorded."),
    }),
    result: Receipt,
    errors: ["folderMissing", "tooMany", "invalidSettings"],
  },
  "trigger/taskFailed": {
    summary: "An editor's task has failed. It is a trigger only with an `editorTasks` source, or with speculation on.",
    params: z.strictObject({
      cwd: Path.describe("Where the task ran."),
      id: Line,
      name: Line,
      command: Command.optional(),
      exitCode: z.int(),
      output: z.string().max(50_000).optional(),
    }),
    result: z.object({ triggerId: z.string().nullable() }),
    errors: ["folderMissing", "tooMany", "invalidSettings"],
  },
  "trigger/list": {
    summary: "A page of triggers with their fates, the latest first, each with the first 2,000 characters of its text.",
    params: z.strictObject({
      cwd: Path.optional(),
      threadId: ThreadId.optional(),
      fates: z.array(TriggerFate).min(1).optional(),
      cursor: z
        .string()
        .regex(/^\d{1,15}$/, "pass a `nextCursor` as it was given")
        .optional(),
      limit: z.int().min(1).max(1000).optional(),
      watch: z.boolean().optional().describe("Receive `trigger/changed` from now on."),
    }),
    result: z.object({ items: z.array(Trigger), nextCursor: z.string().nullable() }),
    errors: ["folderMissing"],
  },
  "trigger/get": {
    summary: "One trigger, with all of its text.",
    params: z.strictObject({ triggerId: Id }),
    result: z.object({ trigger: Trigger }),
    errors: ["notFound"],
  },
  "trigger/release": {
    summary: "Send on a trigger that was ignored, filtered or declined, or that failed. It skips both filters.",
    params: z.strictObject({ triggerId: Id }),
    result: Nothing,
    errors: ["notFound", "alreadyResolved"],
  },
  "trigger/sources": {
    summary: "The sources in the settings, and how each is doing. They run in the daemon.",
    params: Nothing,
    result: Sources,
    errors: ["invalidSettings"],
  },
  "trigger/saveSource": {
    summary: "Put a source in the user's settings, or with null take it out.",
    params: z.strictObject({ name: Line, source: TriggerSource.nullable() }),
    result: Sources,
    errors: ["invalidSettings"],
  },
  "thread/subscribe": {
    summary: "Have a session follow a thread of its project: its triggers go straight to that session's inbox.",
    params: Following,
    result: Nothing,
    errors: ["notFound", "readOnly", "limit"],
  },
  "thread/unsubscribe": {
    summary: "Have it stop.",
    params: Following,
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;
