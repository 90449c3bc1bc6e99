// A trigger is something that happened outside. Related ones share a thread, which sessions follow.

import * as z from "zod";
import { Id, Nothing, Path, type MethodTable } from "../../protocol/spec";
import { TriggerSource } from "./settings";
import { Line, ThreadId } from "./thread-id";

export const MAX_TRIGGER_CHARACTERS = 100_000;
const Command = z
  .string()
  .trim()
  .min(1)
  .max(10_000)
  .refine((text) => !text.includes("\0"), "it contains a NUL character");

/** The fields that every kind of source supplies for a trigger. */
export const TriggerContent = z.strictObject({
  id: Line.describe("Each id is delivered once for a source and project. A repeat succeeds and does nothing."),
  threadId: ThreadId.optional().describe("The thread that the trigger belongs to. Default: the source's name."),
  text: z.string().max(MAX_TRIGGER_CHARACTERS).regex(/\S/, "it is empty"),
  type: Line.optional().describe("The type that rules can match, such as `check_run.completed`."),
  sender: Line.optional(),
  url: z.string().max(2000).optional(),
});
export type TriggerContent = z.infer<typeof TriggerContent>;

export const TriggerFate = z
  .enum(["pending", "ignored", "filtered", "delivered", "routed", "declined", "speculated", "failed"])
  .describe(
    "A fate says what became of a trigger. It is `ignored` by a rule, `filtered` by the source's policy, or `declined` by the Router.",
  )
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
    sessionIds: z.array(z.string()).describe("The sessions that the trigger was delivered to."),
  })
  .meta({ id: "Trigger" });
export type Trigger = z.infer<typeof Trigger>;

export const SourceStatus = z
  .object({
    name: z.string(),
    kind: TriggerSource.shape.kind.unwrap(),
    project: z.string().nullable(),
    detail: z.string().describe("A detail to show, such as the source's address or the time when it fires next."),
    problem: z.string().nullable().describe("The reason why the source is not working."),
    isPaused: z.boolean(),
    task: z.string().nullable().describe("What a `schedule` or `files` source asks for."),
    nextAt: z.number().nullable().describe("The time when a schedule fires next."),
    settings: TriggerSource.nullable().describe("This is null if the source's settings have a mistake."),
  })
  .meta({ id: "SourceStatus" });
export type SourceStatus = z.infer<typeof SourceStatus>;

export const Receipt = z.object({ triggerId: z.string(), isRepeat: z.boolean(), fate: TriggerFate });
export type Receipt = z.infer<typeof Receipt>;

const ThreadSubscription = z.strictObject({ sessionId: Id, threadId: ThreadId });
const Sources = z.object({ items: z.array(SourceStatus) });

export const triggerMethods = {
  "trigger/ingest": {
    summary: "Submit a trigger from your own script. The method returns once the trigger is stored.",
    params: TriggerContent.extend({
      cwd: Path.describe("Any folder of the project, or of one of its worktrees."),
      source: Line,
      check: Command.optional().describe("A command that currently fails. If it is given, speculation may try a fix."),
      isOwn: z
        .boolean()
        .optional()
        .describe("If true, one of Tiller's own commands caused the trigger, so it is recorded but not delivered."),
    }),
    result: Receipt,
    errors: ["folderMissing", "tooMany", "invalidSettings"],
  },
  "trigger/taskFailed": {
    summary:
      "Report that an editor's task has failed. This becomes a trigger only if there is an `editorTasks` source, or speculation is on.",
    params: z.strictObject({
      cwd: Path.describe("The folder where the task ran."),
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
    summary: "List a page of triggers with their fates, latest first. Each has the first 2,000 characters of its text.",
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
    summary: "Get one trigger with its full text.",
    params: z.strictObject({ triggerId: Id }),
    result: z.object({ trigger: Trigger }),
    errors: ["notFound"],
  },
  "trigger/release": {
    summary:
      "Deliver a trigger that was ignored, filtered or declined, or that failed. It skips the source's rules and policy.",
    params: z.strictObject({ triggerId: Id }),
    result: Nothing,
    errors: ["notFound", "alreadyResolved"],
  },
  "trigger/sources": {
    summary: "List the sources in the settings, with the status of each. Sources run in the daemon.",
    params: Nothing,
    result: Sources,
    errors: ["invalidSettings"],
  },
  "trigger/saveSource": {
    summary:
      "Save a source in the user's settings, or remove it if `source` is null. Only the fields that differ are rewritten, so comments stay.",
    params: z.strictObject({
      name: Line,
      source: TriggerSource.nullable(),
      base: TriggerSource.nullable()
        .optional()
        .describe(
          "The settings that were edited. Other fields that have changed since then are kept. Null means that the name must be new.",
        ),
    }),
    result: Sources,
    errors: ["invalidSettings", "alreadyExists", "conflict"],
  },
  "trigger/pauseSource": {
    summary: "Pause a source, or resume it if `paused` is false. This is saved in the user's settings.",
    params: z.strictObject({ name: Line, paused: z.boolean().optional().describe("Default: true.") }),
    result: Sources,
    errors: ["notFound", "invalidSettings"],
  },
  "trigger/checkSchedule": {
    summary: "Check a schedule without saving it, and list the next times when it would fire.",
    params: z.strictObject({
      cron: z.string().max(1000).optional(),
      at: z.string().max(1000).optional(),
      timezone: z.string().max(1000).optional(),
    }),
    result: z.object({
      problem: z.string().nullable(),
      nextTimes: z.array(z.number()).describe("Up to three times. There are none for an `at` that has passed."),
      timezone: z.string().describe("The time zone in which the schedule is read."),
    }),
    errors: [],
  },
  "thread/subscribe": {
    summary:
      "Have a session follow a thread of its project. The thread's triggers then go straight to that session's inbox.",
    params: ThreadSubscription,
    result: Nothing,
    errors: ["notFound", "readOnly", "limit"],
  },
  "thread/unsubscribe": {
    summary: "Have a session stop following a thread.",
    params: ThreadSubscription,
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const triggerEvents = {
  "thread.followed": z
    .object({ threadId: z.string() })
    .describe("The session now follows a thread, and gets its triggers."),
  "thread.unfollowed": z.object({ threadId: z.string() }).describe("The session no longer follows a thread."),
};

export const triggerStateFields = {
  threads: z.array(z.string()).describe("The threads that the session follows."),
  cause: z.string().nullable().describe("The source of the latest trigger since the user's last message."),
};

export const triggerNotifications = {
  "trigger/changed": z
    .object({})
    .describe("A trigger or a source has changed. This is sent after `trigger/list` with `watch`."),
};
