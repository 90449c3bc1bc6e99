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
      .describe("This says whether the action joined the queue."),
    noticed: z.array(z.string()).describe("The first words of the latest observations that led to the decision."),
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
    outcome: z.string().describe("What the action's handler reported, or what went wrong."),
    tokens: z
      .number()
      .describe("The tokens that are reserved while the action runs, and afterwards the tokens that it spent."),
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
  score: z.number().describe("In the server, the score is the fraction of runs that passed."),
  tokens: z.number(),
  safetyFailures: z.array(z.string()),
});
export type CaseScore = z.infer<typeof CaseScore>;

export const Candidate = z
  .object({
    id: z.string().describe("In the server, this is the id of the candidate's proposal."),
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
      .describe("`rejected` means that the candidate failed a gate, and `void` that the baseline has changed."),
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
    text: z.string().describe("The text is Markdown."),
  })
  .meta({ id: "Share" });
export type Share = z.infer<typeof Share>;

export const SuggestionResponse = z.enum(["accept", "answer", "dismiss"]);
export type SuggestionResponse = z.infer<typeof SuggestionResponse>;

export const Suggestion = z
  .object({
    id: z.string().describe("The id of its action, which is also the `shareId` of a message or a question."),
    kind: z.enum(["work", "share", "ask"]),
    ...Intent.shape,
    at: z.number(),
    response: z
      .object({ kind: SuggestionResponse, text: z.string(), at: z.number(), workerId: z.string().optional() })
      .optional()
      .describe("This is missing while the suggestion is open."),
  })
  .meta({ id: "Suggestion" });
export type Suggestion = z.infer<typeof Suggestion>;

export const InitiativeStatus = z
  .object({
    project: z.string(),
    options: InitiativeOptions,
    spent: z.number().describe("The part of `dailyTokens` that is spent or reserved."),
    renewsAt: z.number().nullable(),
    problem: z.string().nullable().describe("The latest failure. It is cleared when something succeeds."),
    observations: z.array(Observation).describe("The observations that wait for a decision."),
    decisions: z.array(InitiativeDecision),
    actions: z.array(
      InitiativeAction.extend({
        workerId: z.string().optional(),
        waitsFor: z.string().optional().describe("Why a queued action has not started, as a sentence for the user."),
        waitsUntil: z.number().optional().describe("The time when that ends, if it is known."),
      }),
    ),
    suggestions: z
      .array(Suggestion)
      .describe("The messages and questions that have reached the user, and the work that is queued."),
    inbox: z
      .array(Share.extend({ at: z.number(), isRead: z.boolean() }))
      .describe("The items of the inbox, including those of the digest."),
    isAwaitingEvidence: z.boolean(),
    experiences: z.array(Experience).describe("The experiences that wait for a reflection."),
    reflections: z.array(Reflection),
    candidates: z.array(Candidate),
  })
  .meta({ id: "InitiativeStatus" });
export type InitiativeStatus = z.infer<typeof InitiativeStatus>;

const OfProject = z.strictObject({ cwd: Path.describe("Any folder of the project.") });
const OfCandidate = z.strictObject({
  proposalId: Id,
  confirm: confirm.describe("This is not needed, because naming the proposal is the confirmation."),
});
const CandidateResult = z.object({ candidate: Candidate });
const errors = ["folderMissing", "invalidSettings"] as const;
/** `unavailable` means that initiative is off for the project, or that another process runs it. */
const hostErrors = [...errors, "unavailable"] as const;
const candidateErrors = [...hostErrors, "notFound", "alreadyResolved", "conflict"] as const;

export const initiativeMethods = {
  "initiative/get": {
    summary:
      "Get what Tiller has noticed, decided, learned and spent in a project. Each list has its latest item first.",
    params: OfProject.extend({ watch: z.boolean().optional().describe("Receive `initiative/changed` from now on.") }),
    result: InitiativeStatus,
    errors,
  },
  "initiative/configure": {
    summary:
      "Turn initiative on or off for a project, mute it, or set its budget. The options are saved in the user's settings.",
    params: OfProject.extend(InitiativeOptions.partial().shape),
    result: InitiativeStatus,
    errors,
  },
  "initiative/presence": {
    summary:
      "Report that the user has opened the project, or is typing. Typing delays initiative's messages by 15 seconds.",
    params: OfProject.extend({ opened: z.boolean().optional(), typing: z.boolean().optional() }),
    result: z.object({ enabled: z.boolean() }),
    errors,
  },
  "initiative/tick": {
    summary:
      "Run one round now, as a server's timer does. It waits for decisions, reflections and evaluations, but not for workers.",
    params: OfProject,
    result: InitiativeStatus,
    errors: hostErrors,
  },
  "initiative/review": {
    summary: "Record the outcome of an action whose status is `needs_review`.",
    params: OfProject.extend({ actionId: Id, outcome: ReviewOutcome }),
    result: Nothing,
    errors: [...hostErrors, "notFound", "alreadyResolved"],
  },
  "initiative/respond": {
    summary:
      "Respond to a suggestion. `accept` starts a worker on it, outside initiative's budget. `answer` gives `text` to the next decision. What is dismissed is not suggested again.",
    params: OfProject.extend({
      suggestionId: Id,
      response: SuggestionResponse,
      text: z.string().trim().max(1500).optional().describe("The answer, or a note for the worker."),
    }),
    result: z.object({ suggestion: Suggestion }),
    errors: [...hostErrors, "notFound", "alreadyResolved", "notGitRepository", "gitFailed", "limit"],
  },
  "initiative/read": {
    summary: "Mark items of the inbox as read.",
    params: OfProject.extend({
      shareIds: z.array(Id).max(1000).optional().describe("The items to mark. Default: all."),
    }),
    result: Nothing,
    errors,
  },
  "evolution/evaluate": {
    summary:
      "Make a pending proposal a candidate, which is compared with the baseline on the project's cases. The method returns at once.",
    params: OfCandidate,
    result: CandidateResult,
    errors: candidateErrors,
  },
  "evolution/trial": {
    summary: "Start a trial, which gives a ready candidate's text to the project's sessions without writing a file.",
    params: OfCandidate,
    result: CandidateResult,
    errors: candidateErrors,
  },
  "evolution/promote": {
    summary: "Apply a candidate that is ready or on trial. This is refused if the baseline has changed.",
    params: OfCandidate,
    result: CandidateResult,
    errors: candidateErrors,
  },
  "evolution/rollback": {
    summary: "End a trial, or undo a promotion.",
    params: OfCandidate,
    result: CandidateResult,
    errors: candidateErrors,
  },
} as const satisfies MethodTable;

export const initiativeEvents = {
  "initiative.shared": z
    .object({ share: Share })
    .describe("Tiller told or asked the user something on its own initiative. This is logged in the Router's session."),
};

export const initiativeNotifications = {
  "initiative/changed": z
    .object({})
    .describe(
      "The status of initiative has changed in some project. This is sent after `initiative/get` with `watch`.",
    ),
};
