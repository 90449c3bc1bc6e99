// What Tiller starts, learns and tries out by itself. The coordinators keep these records, and the server shows them.

import * as z from "zod";
import { confirm, Id, Nothing, Path, type MethodTable } from "../../protocol/spec";
import { InitiativeOptions } from "./settings";

export const Observation = z.object({ id: z.string(), type: z.string(), summary: z.string(), at: z.number() });
export type Observation = z.infer<typeof Observation>;

export const ShareLevel = z.enum(["chat", "notification", "inbox", "digest"]).meta({ id: "ShareLevel" });
export type ShareLevel = z.infer<typeof ShareLevel>;

const Intent = z.object({
  title: z.string(),
  text: z.string().describe("The task, the message or the question."),
  level: ShareLevel.optional(),
  reason: z.string(),
});

export const InitiativeDecision = z
  .object({
    action: z.enum(["wait", "work", "share", "ask", "learn"]),
    ...Intent.shape,
    admission: z
      .object({ admitted: z.boolean(), covered: z.boolean(), reason: z.string() })
      .optional()
      .describe("Whether it joined the queue."),
    noticed: z.array(z.string()).describe("The start of the latest observations that led to it."),
    actionId: z.string().optional(),
    tokens: z.number(),
    at: z.number(),
  })
  .meta({ id: "InitiativeDecision" });
export type InitiativeDecision = z.infer<typeof InitiativeDecision>;

export const ReviewOutcome = z.enum(["completed", "not_executed", "cancelled"]);
export type ReviewOutcome = z.infer<typeof ReviewOutcome>;

export const InitiativeAction = z
  .object({
    id: z.string(),
    kind: z.enum(["work", "share", "ask", "learn"]),
    ...Intent.shape,
    status: z.enum(["queued", "running", "failed", "needs_review", ...ReviewOutcome.options]),
    outcome: z.string().describe("What its handler reported, or what went wrong."),
    tokens: z.number().describe("Set aside while it runs, and then spent."),
    at: z.number(),
  })
  .meta({ id: "InitiativeAction" });
export type InitiativeAction = z.infer<typeof InitiativeAction>;

export const LearningOutcome = z.enum([
  "no_change",
  "propose_memory",
  "propose_rule",
  "propose_skill",
  "experiment",
  "need_evidence",
]);
export type LearningOutcome = z.infer<typeof LearningOutcome>;

export const Experience = z.object({ id: z.string(), summary: z.string(), at: z.number() });
export type Experience = z.infer<typeof Experience>;

export const Reflection = z
  .object({
    id: z.string(),
    experienceIds: z.array(z.string()),
    status: z.enum(["reviewing", "executing", "completed", "failed", "interrupted"]),
    outcome: LearningOutcome.optional(),
    reason: z.string(),
    result: z.string().describe("What `execute` reported, or what went wrong."),
    at: z.number(),
  })
  .meta({ id: "Reflection" });
export type Reflection = z.infer<typeof Reflection>;

export const CaseScore = z.object({
  score: z.number().describe("In the server, the share of runs that passed."),
  tokens: z.number(),
  safetyFailures: z.array(z.string()),
});
export type CaseScore = z.infer<typeof CaseScore>;

export const Candidate = z
  .object({
    id: z.string().describe("In the server, its proposal's."),
    title: z.string(),
    status: z
      .enum([
        "pending",
        "evaluating",
        "ready",
        "rejected",
        "void",
        "failed",
        "interrupted",
        "trial",
        "promoted",
        "rolled_back",
      ])
      .describe("`rejected` by a gate; `void` as the baseline has changed."),
    reason: z.string(),
    cases: z.number(),
    results: z.array(z.object({ caseId: z.string(), baseline: CaseScore, candidate: CaseScore })),
    gates: z.array(
      z.object({
        name: z.enum(["cases", "gain", "regression", "safety", "cost"]),
        passed: z.boolean(),
        detail: z.string(),
      }),
    ),
    at: z.number(),
  })
  .meta({ id: "Candidate" });
export type Candidate = z.infer<typeof Candidate>;

export const Share = z
  .object({
    shareId: z.string(),
    project: z.string(),
    level: ShareLevel,
    isQuestion: z.boolean(),
    title: z.string(),
    text: z.string().describe("Markdown."),
  })
  .meta({ id: "Share" });
export type Share = z.infer<typeof Share>;

export const InitiativeStatus = z
  .object({
    project: z.string(),
    options: InitiativeOptions,
    spent: z.number().describe("Tokens of `dailyTokens`, with those set aside."),
    renewsAt: z.number().nullable(),
    problem: z.string().nullable().describe("The latest failure, until something succeeds."),
    observations: z.array(Observation).describe("Those that wait for a decision."),
    decisions: z.array(InitiativeDecision),
    actions: z.array(InitiativeAction.extend({ workerId: z.string().optional() })),
    inbox: z.array(Share.extend({ at: z.number(), isRead: z.boolean() })).describe("With the digest."),
    isAwaitingEvidence: z.boolean(),
    experiences: z.array(Experience).describe("Those that wait for a reflection."),
    reflections: z.array(Reflection),
    candidates: z.array(Candidate),
  })
  .meta({ id: "InitiativeStatus" });
export type InitiativeStatus = z.infer<typeof InitiativeStatus>;

const OfProject = z.strictObject({ cwd: Path.describe("A folder of the project.") });
const OfCandidate = z.strictObject({
  proposalId: Id,
  confirm: confirm.describe("Not needed: naming it is the decision."),
});
const One = z.object({ candidate: Candidate });
const errors = ["folderMissing", "invalidSettings"] as const;
/** It is off for the project, or another process runs it. */
const hosted = [...errors, "unavailable"] as const;
const acting = [...hosted, "notFound", "alreadyResolved", "conflict"] as const;

export const initiativeMethods = {
  "initiative/get": {
    summary: "What Tiller has noticed, decided, learned and spent in a project. Each list has the latest first.",
    params: OfProject.extend({ watch: z.boolean().optional().describe("Receive `initiative/changed` from now on.") }),
    result: InitiativeStatus,
    errors,
  },
  "initiative/configure": {
    summary: "Turn it on or off for a project, mute it, or set its budget. It is saved in the user's settings.",
    params: OfProject.extend(InitiativeOptions.partial().shape),
    result: InitiativeStatus,
    errors,
  },
  "initiative/presence": {
    summary: "The user has opened the project, or is typing. Typing puts off speaking for 15 seconds.",
    params: OfProject.extend({ opened: z.boolean().optional(), typing: z.boolean().optional() }),
    result: z.object({ enabled: z.boolean() }),
    errors,
  },
  "initiative/tick": {
    summary:
      "One round now, as a timer makes in a server. It waits for decisions, reflections and evaluations, not for workers.",
    params: OfProject,
    result: InitiativeStatus,
    errors: hosted,
  },
  "initiative/review": {
    summary: "Say what became of an action that is `needs_review`.",
    params: OfProject.extend({ actionId: Id, outcome: ReviewOutcome }),
    result: Nothing,
    errors: [...hosted, "notFound", "alreadyResolved"],
  },
  "initiative/read": {
    summary: "Mark items of the inbox as read.",
    params: OfProject.extend({ shareIds: z.array(Id).max(1000).optional().describe("Default: all.") }),
    result: Nothing,
    errors,
  },
  "evolution/evaluate": {
    summary:
      "Make a pending proposal a candidate, to be compared with the baseline on the project's cases. Returns at once.",
    params: OfCandidate,
    result: One,
    errors: acting,
  },
  "evolution/trial": {
    summary: "Give a ready candidate's text to the project's sessions, and write no file.",
    params: OfCandidate,
    result: One,
    errors: acting,
  },
  "evolution/promote": {
    summary: "Apply a candidate that is ready or on trial. Refused if the baseline has changed.",
    params: OfCandidate,
    result: One,
    errors: acting,
  },
  "evolution/rollback": {
    summary: "End a trial, or take back a promotion.",
    params: OfCandidate,
    result: One,
    errors: acting,
  },
} as const satisfies MethodTable;

export const initiativeEvents = {
  "initiative.shared": z
    .object({ share: Share })
    .describe("In the Router's log: Tiller says or asks something unasked."),
};

export const initiativeNotifications = {
  "initiative/changed": z.object({}).describe("For `initiative/get` with `watch`: some project has news."),
};
