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
  .refine((text) => !text.includes("\0"), "it holds a NUL");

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

export const triggerEvents = {
  "thread.followed": z.object({ threadId: z.string() }).describe("Its triggers come to this session."),
  "thread.unfollowed": z.object({ threadId: z.string() }).describe("They no longer do."),
};

export const triggerStateFields = {
  threads: z.array(z.string()).describe("Those that it follows."),
  cause: z.string().nullable().describe("The source of the latest trigger since the user spoke."),
};

export const triggerNotifications = {
  "trigger/changed": z.object({}).describe("For `trigger/list` with `watch`: a trigger or a source has news."),
};
