// A landing merges tasks with the user's files, checks the result, and only then applies it.

import * as z from "zod";
import { confirm, Id, Path, type MethodTable } from "../../protocol/spec";
import { Trees } from "../../protocol/worktree";
import { CheckCommand, ProjectCheck } from "../checks/protocol";

export const MAX_LANDING_TASKS = 200;

export const LandingItemStatus = z
  .enum(["queued", "checking", "fixing", "landed", "failed", "cancelled", "undone"])
  .describe(
    "`fixing` means that the task is back with its worker. An item ends `landed`, `failed` or `cancelled`, and `landing/undo` makes it `undone`.",
  )
  .meta({ id: "LandingItemStatus" });
export type LandingItemStatus = z.infer<typeof LandingItemStatus>;

export const LandingItem = z
  .object({
    sessionId: z.string(),
    title: z.string(),
    status: LandingItemStatus,
    reason: z.string().optional().describe("Why it has this status, in a sentence or two."),
    output: z.string().optional().describe("The output of the check that failed."),
    attempts: z.number().describe("How often it has gone back to its worker."),
    needsReview: z
      .boolean()
      .optional()
      .describe("It failed only because its changes are no longer those that the user confirmed."),
    newLines: z
      .array(z.object({ path: z.string(), lines: z.array(z.string()) }))
      .optional()
      .describe("With `needsReview`, the first of the lines that differ, each starting with `+` or `-`."),
    commit: z.string().optional(),
    url: z.string().optional().describe("The address of its pull request."),
  })
  .meta({ id: "LandingItem" });
export type LandingItem = z.infer<typeof LandingItem>;

const publish = z
  .enum(["commits", "pullRequests"])
  .optional()
  .describe("Also make a commit on the user's branch for each landed task, or a pull request.");

export const Landing = z
  .object({
    landingId: z.string().describe("It is also the id of the session that does the work, which can be subscribed to."),
    status: z.enum(["running", "done"]),
    repository: z.string(),
    check: z.string().nullable().describe("If this is null, the tasks land unchecked."),
    checkRuns: z.number(),
    allowNewLines: z.boolean(),
    publish,
    warnings: z.array(z.string()),
    startedAt: z.number(),
    items: z.array(LandingItem),
  })
  .meta({ id: "Landing" });
export type Landing = z.infer<typeof Landing>;

export type { Trees };

const LandedTask = z.object({
  position: z.number().describe("How many tasks of the landing had landed before it."),
  own: Trees.describe("Its changes, as its review showed them."),
  inFolder: Trees.describe("The user's files without and with it."),
});

const QueuedTask = LandingItem.extend({
  confirmed: Trees.describe("The task's changes when the user confirmed the landing."),
  isToGoBack: z.boolean().optional().describe("It has failed the check, and goes back once those ahead have landed."),
  conflictPaths: z.array(z.string()).optional().describe("The files in which its worker is resolving conflicts."),
  landed: LandedTask.optional(),
  summary: z.string().optional().describe("Its worker's report, for the message of a commit or a pull request."),
  isPublished: z.boolean().optional(),
});
export type QueuedTask = z.infer<typeof QueuedTask>;

const Round = z
  .object({
    base: z.string().describe("The user's files when the round began."),
    ignoredFiles: z.array(z.string()),
    entries: z
      .array(z.object({ sessionId: z.string(), own: Trees, tree: z.string() }))
      .describe("Each `tree` has the user's files with that task and all ahead of it."),
    passed: z.number().nullable().describe("The most entries with which the check has passed."),
    failed: z.number().nullable().describe("The fewest entries with which it has failed."),
    output: z.string().optional(),
    triedAlone: z.array(z.string()).describe("If the user's own files fail, the tasks that did not mend them."),
  })
  .describe("One batch of tasks that are merged and checked together.");
export type Round = z.infer<typeof Round>;

const LandingState = Landing.extend({
  items: z.array(QueuedTask),
  branch: z.string().describe("The branch that the user's folder was on when they confirmed."),
  firstBase: z.string().describe("The user's files at that time."),
  isConfined: z
    .boolean()
    .describe(
      "The check runs only in the sandbox, as nobody has vouched for its command, or an outsider has had a say in the code.",
    ),
  round: Round.nullable(),
  passedTree: z.string().optional().describe("The files that the last round left, on which the check has passed."),
  rechecks: z.number().describe("How many rounds in a row were overtaken by the user's edits."),
  ignoredAtStart: z.array(z.string()).optional().describe("The scratch worktree's ignored files before any check."),
  installed: z
    .array(z.object({ file: z.string(), version: z.string(), command: z.string() }))
    .optional()
    .describe("What the last check has installed in the scratch worktree, for a file that a task had changed."),
});
export type LandingState = z.infer<typeof LandingState>;

const sessionIds = z.array(Id).min(1).max(MAX_LANDING_TASKS);
const OfLanding = z.strictObject({ landingId: Id });
const OfItems = OfLanding.extend({ sessionIds: sessionIds.optional().describe("Default: all of its tasks.") });
const pickErrors = ["notFound", "noWorktree", "turnRunning", "conflict", "folderMissing", "gitFailed"] as const;

export const landingMethods = {
  "landing/preview": {
    summary: "Say what `landing/start` would do with these tasks, for the user to confirm. It changes nothing.",
    params: z.strictObject({ sessionIds }),
    result: z.object({
      repository: z.string(),
      branch: z.string(),
      check: ProjectCheck.nullable(),
      warnings: z.array(z.string()),
    }),
    errors: pickErrors,
  },
  "landing/start": {
    summary:
      "Land the changes of sessions that work in worktrees of one repository, in this order. It returns at once.",
    params: z.strictObject({
      sessionIds,
      check: CheckCommand.nullish().describe("Default: the project's check. With null, the tasks land unchecked."),
      allowNewLines: z
        .boolean()
        .optional()
        .describe("Land what a worker writes to mend a conflict or a failure, without another review."),
      publish,
      confirm,
    }),
    result: z.object({ landingId: z.string() }),
    errors: [...pickErrors, "confirmationRequired"],
  },
  "landing/get": {
    summary: "Get a landing's progress. One whose process has ended is taken up again.",
    params: OfLanding,
    result: Landing,
    errors: ["notFound"],
  },
  "landing/list": {
    summary: "List the latest 20 landings: first those that are running, then the latest.",
    params: z.strictObject({ cwd: Path.optional() }),
    result: z.object({ items: z.array(Landing) }),
    errors: [],
  },
  "landing/cancel": {
    summary: "Take tasks out of a landing. What has landed stays.",
    params: OfItems,
    result: Landing,
    errors: ["notFound"],
  },
  "landing/undo": {
    summary:
      "Take landed tasks out of the user's files, all or nothing, and put them back into review. Later edits are kept.",
    params: OfItems.extend({ confirm }),
    result: Landing,
    errors: ["notFound", "confirmationRequired", "conflict", "folderMissing", "gitFailed", "tooLarge", "storageFailed"],
  },
} as const satisfies MethodTable;

const PlaceInLanding = LandingItem.pick({ status: true, reason: true, needsReview: true }).extend({
  landingId: z.string(),
});

export const landingEvents = {
  "landing.started": z
    .object({ landing: LandingState })
    .describe("This is the first event of a landing's own session."),
  "landing.updated": z
    .object({
      changes: LandingState.omit({ items: true }).partial().optional(),
      items: z
        .array(QueuedTask.partial().required({ sessionId: true }))
        .optional()
        .describe("An item that gets a new `status` loses the `reason` and `output` that it had."),
    })
    .describe("A landing has made progress. This is logged in its own session."),
  "landing.applied": z
    .object({
      tasks: z.array(LandedTask.extend({ sessionId: z.string(), paths: z.array(z.string()) })),
      unsaved: z.array(z.object({ path: z.string(), version: z.string().nullable() })).optional(),
    })
    .describe("Tasks that passed the check together were written to the user's files, in one transaction."),
  "landing.undone": z
    .object({ tasks: z.array(z.object({ sessionId: z.string(), base: z.string().optional() })) })
    .describe("Landed tasks were taken out of the user's files. `base` is what each one's review now starts from."),
  "landing.reached": PlaceInLanding.describe("The session's task has a new status in a landing."),
  "landing.proposed": z
    .object({ tasks: z.array(LandingItem.pick({ sessionId: true, title: true })), publish })
    .describe("The Router proposes a landing. Nothing happens unless the user calls `landing/start`."),
  "landing.announced": z
    .object({ landingId: z.string(), sessionIds: z.array(z.string()) })
    .describe("The user has started a landing. This is logged in the Router's session."),
};

export const landingStateFields = {
  landing: LandingState.nullable().describe("This is set in a landing's own session."),
  inLanding: PlaceInLanding.extend({ at: z.number() })
    .nullable()
    .describe("How the session's task has fared in its latest landing."),
};
