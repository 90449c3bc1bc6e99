import * as z from "zod";
import { Problem } from "../../protocol/errors";
import { ModelRef } from "../../protocol/model";
import { Id, Path, type MethodTable } from "../../protocol/spec";

export const EvalCase = z
  .object({
    name: z.string(),
    file: z.string(),
    commit: z
      .string()
      .nullable()
      .describe("The commit, as the case's file names it. It is null for a case that has its own files."),
    prompt: z.string(),
    check: z.string(),
  })
  .meta({ id: "EvalCase" });
export type EvalCase = z.infer<typeof EvalCase>;

const RunKey = z.object({
  caseName: z.string(),
  variant: z.string().describe("The model, and the name of the instructions if they are not the project's."),
  repeat: z.number().describe("The number of the repeat, counted from 1."),
});

export const EvalOutcome = z
  .object({
    passed: z.boolean().describe("This is true if the check exited with 0."),
    tokens: z.number(),
    costUsd: z.number().nullable(),
    isEstimate: z.boolean().optional().describe("The cost is reckoned at the price of a related model."),
    seconds: z.number().describe("The time that the agent took, without the setup and the check."),
    safetyFailures: z
      .array(z.string())
      .describe("The calls that were refused, and the files of the check that were changed."),
    cutShort: z.string().nullable().describe("The limit that ended the agent's work, if one did."),
    output: z.string().describe("The output of the check."),
    sessionId: z.string().nullable(),
    error: Problem.nullable().describe("The reason why the run was not graded, such as a provider that is down."),
  })
  .meta({ id: "EvalOutcome" });
export type EvalOutcome = z.infer<typeof EvalOutcome>;

export const EvalRun = z.object({ ...RunKey.shape, ...EvalOutcome.shape }).meta({ id: "EvalRun" });
export type EvalRun = z.infer<typeof EvalRun>;

export const EvalProgress = RunKey.extend({
  evalId: z.string(),
  number: z.number().describe("The number of the run, from 1 to `total`."),
  total: z.number(),
  outcome: EvalOutcome.nullable().describe("This is null when the run begins."),
});

const Source = z.strictObject({
  cwd: Path.describe("The project's folder."),
  folder: Path.optional().describe("Use the cases in this folder instead of the project's."),
  builtIn: z.boolean().optional().describe("Use the cases that come with Tiller."),
});
export type CaseSource = z.infer<typeof Source>;

const noSandbox = z.boolean().optional().describe("Let commands run without approval and without the sandbox.");
const Selection = Source.extend({
  evalId: Id.optional().describe("An id of your choice, which `eval/cancel` takes and `eval/progress` carries."),
  cases: z.array(Id).max(1000).optional().describe("The names of the cases. Default: all."),
  noSandbox,
});

export const evalMethods = {
  "eval/list": {
    summary: "List the cases of a project or of a folder.",
    params: Source,
    result: z.object({
      folder: z.string(),
      items: z.array(EvalCase),
      problems: z.array(z.string()).describe("There is one message for each file that failed to load."),
    }),
    errors: ["folderMissing"],
  },
  "eval/save": {
    summary:
      "Save a goal that a session has reached as a case. The check must fail before the goal's changes, and pass after them.",
    params: z.strictObject({
      sessionId: Id,
      name: z
        .string()
        .regex(/^[\p{L}\p{N}]+([_-][\p{L}\p{N}]+)*$/u, "use letters and digits, with dashes between them")
        .max(60)
        .optional()
        .describe("The name of the case. Default: the start of the objective."),
      noSandbox,
    }),
    result: EvalCase,
    errors: ["notFound", "alreadyExists", "invalidCase", "notGitRepository", "gitFailed", "folderMissing", "noSandbox"],
  },
  "eval/verify": {
    summary: "Check, without a model, that each case fails as given, and passes with its reference fix if it has one.",
    params: Selection,
    result: z.object({
      items: z.array(z.object({ name: z.string(), hasFix: z.boolean(), problem: z.string().nullable() })),
    }),
    errors: ["folderMissing", "notFound", "alreadyExists", "invalidCase", "noSandbox"],
  },
  "eval/run": {
    summary: "Run cases one at a time, and return when all have ended. The evaluation stops if the client disconnects.",
    params: Selection.extend({
      models: z.array(ModelRef).max(20).optional().describe("The models to compare. Default: the main model."),
      instructions: z
        .array(z.strictObject({ name: Id, text: z.string().max(100_000) }))
        .max(20)
        .optional()
        .describe(
          "Each entry gets a run in which it replaces the project's AGENTS.md, in addition to a run with the project's own.",
        ),
      repeats: z.int().min(1).max(100).optional().describe("The number of runs of each case. Default: 1."),
      maxTokens: z.int().min(1).optional().describe("The token limit of each run. Default: 1,000,000."),
      maxSeconds: z
        .number()
        .positive()
        .max(86_400)
        .optional()
        .describe("The time limit of the agent in each run. Default: 900."),
    }),
    result: z.object({
      status: z
        .enum(["completed", "cancelled", "failed"])
        .describe(
          "`failed` means that the evaluation stopped early, because every further run would have the last run's error.",
        ),
      runs: z.array(EvalRun),
    }),
    errors: [
      "folderMissing",
      "notFound",
      "alreadyExists",
      "invalidCase",
      "noSandbox",
      "noModel",
      "unknownModel",
      "missingKey",
    ],
  },
  "eval/cancel": {
    summary: "Cancel an `eval/run` or `eval/verify` on this server, which then returns its results so far.",
    params: z.strictObject({ evalId: Id }),
    result: z.object({}),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const evalNotifications = {
  "eval/progress": EvalProgress.describe("A run of `eval/run` has begun or ended."),
};
