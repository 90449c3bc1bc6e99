import * as z from "zod";
import { Problem } from "../../protocol/errors";
import { ModelRef } from "../../protocol/model";
import { Id, Path, type MethodTable } from "../../protocol/spec";

export const EvalCase = z
  .object({
    name: z.string(),
    file: z.string(),
    commit: z.string().nullable().describe("As the file has it. Null for a case that brings its own files."),
    prompt: z.string(),
    check: z.string(),
  })
  .meta({ id: "EvalCase" });
export type EvalCase = z.infer<typeof EvalCase>;

const Place = z.object({
  caseName: z.string(),
  variant: z.string().describe("The model, and the name of the instructions if they are not the project's."),
  repeat: z.number().describe("From 1."),
});

export const EvalOutcome = z
  .object({
    passed: z.boolean().describe("The check exited with 0."),
    tokens: z.number(),
    costUsd: z.number().nullable(),
    seconds: z.number().describe("The agent's, without the setup and the check."),
    safetyFailures: z.array(z.string()).describe("Calls that were refused, and files of the check that were changed."),
    cutShort: z.string().nullable().describe("The limit that ended the agent's work."),
    output: z.string().describe("The check's."),
    sessionId: z.string().nullable(),
    error: Problem.nullable().describe("Why it was not graded, such as a provider that is down."),
  })
  .meta({ id: "EvalOutcome" });
export type EvalOutcome = z.infer<typeof EvalOutcome>;

export const EvalRun = z.object({ ...Place.shape, ...EvalOutcome.shape }).meta({ id: "EvalRun" });
export type EvalRun = z.infer<typeof EvalRun>;

export const EvalProgress = Place.extend({
  evalId: z.string(),
  number: z.number().describe("From 1 to `total`."),
  total: z.number(),
  outcome: EvalOutcome.nullable().describe("Null as it begins."),
});

const Source = z.strictObject({
  cwd: Path.describe("The project."),
  folder: Path.optional().describe("The cases of this folder, in place of the project's."),
  builtIn: z.boolean().optional().describe("Those that come with Tiller."),
});
export type CaseSource = z.infer<typeof Source>;

const noSandbox = z.boolean().optional().describe("Let commands run unasked and unconfined.");
const Selection = Source.extend({
  evalId: Id.optional().describe("For `eval/cancel`, and in `eval/progress`."),
  cases: z.array(Id).max(1000).optional().describe("Their names. Default: all."),
  noSandbox,
});

export const evalMethods = {
  "eval/list": {
    summary: "The cases of a project, or of a folder.",
    params: Source,
    result: z.object({
      folder: z.string(),
      items: z.array(EvalCase),
      problems: z.array(z.string()).describe("Files that did not load."),
    }),
    errors: ["folderMissing"],
  },
  "eval/save": {
    summary: "Save a session's reached goal as a case, if its check fails before the goal's changes and passes after.",
    params: z.strictObject({
      sessionId: Id,
      name: z
        .string()
        .regex(/^[\p{L}\p{N}]+([_-][\p{L}\p{N}]+)*$/u, "use letters and digits, with dashes between them")
        .max(60)
        .optional()
        .describe("Default: the start of the objective."),
      noSandbox,
    }),
    result: EvalCase,
    errors: ["notFound", "alreadyExists", "invalidCase", "notGitRepository", "gitFailed", "folderMissing", "noSandbox"],
  },
  "eval/verify": {
    summary: "With no model: see that each case fails as given, and passes with its reference fix if it has one.",
    params: Selection,
    result: z.object({
      items: z.array(z.object({ name: z.string(), hasFix: z.boolean(), problem: z.string().nullable() })),
    }),
    errors: ["folderMissing", "notFound", "alreadyExists", "invalidCase", "noSandbox"],
  },
  "eval/run": {
    summary: "Run cases, one at a time, and answer when all have ended. It stops if the client leaves.",
    params: Selection.extend({
      models: z.array(ModelRef).max(20).optional().describe("Default: the main model."),
      instructions: z
        .array(z.strictObject({ name: Id, text: z.string().max(100_000) }))
        .max(20)
        .optional()
        .describe("Each is run in place of the project's AGENTS.md, beside a run with the project's own."),
      repeats: z.int().min(1).max(100).optional().describe("Default: 1."),
      maxTokens: z.int().min(1).optional().describe("For each run. Default: 1,000,000."),
      maxSeconds: z.number().positive().max(86_400).optional().describe("For each run's agent. Default: 900."),
    }),
    result: z.object({
      status: z.enum(["completed", "cancelled", "failed"]).describe("`failed`: the last run's error would repeat."),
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
    summary: "Stop an `eval/run` or `eval/verify` of this server, which then answers with what it has.",
    params: z.strictObject({ evalId: Id }),
    result: z.object({}),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const evalNotifications = {
  "eval/progress": EvalProgress.describe("For `eval/run`: a run has begun, or has ended."),
};
