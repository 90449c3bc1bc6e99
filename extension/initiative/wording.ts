// The captions and icons of the Initiative view and its pages.

import type {
  Candidate,
  InitiativeAction,
  InitiativeDecision,
  InitiativeStatus,
  LearningOutcome,
  Reflection,
  ReviewOutcome,
} from "../../shared/features/initiative/protocol";
import { formatMoment } from "../dashboard/format-moment";
import { FAILED, PASSED, WARNING, type StatusStyle } from "../tree-items";
import { t, translateMessage } from "../l10n";

const BUSY = { icon: "loading~spin" };
const INTERRUPTED = { caption: t("Interrupted"), icon: "debug-disconnect" };

export const CHOICES: Record<InitiativeDecision["action"], StatusStyle> = {
  wait: { caption: t("Nothing to do"), icon: "dash" },
  work: { caption: t("Work"), icon: "rocket" },
  share: { caption: t("Message"), icon: "comment" },
  ask: { caption: t("Question"), icon: "question" },
  learn: { caption: t("Reflect now"), icon: "mortar-board" },
};

export const ACTIONS: Record<InitiativeAction["status"], { caption: string } & Partial<StatusStyle>> = {
  queued: { caption: t("Queued"), icon: "clock" },
  running: { caption: t("Working"), ...BUSY },
  failed: { caption: t("Failed"), ...FAILED },
  needs_review: { caption: t("Needs review"), ...WARNING },
  completed: { caption: t("Done") },
  not_executed: { caption: t("Not executed"), icon: "circle-slash" },
  cancelled: { caption: t("Cancelled"), icon: "circle-slash" },
};

export const REVIEWS: Record<ReviewOutcome, StatusStyle & { detail: string }> = {
  completed: { caption: t("Completed"), icon: "pass", detail: t("It was done, and is not to be done again.") },
  not_executed: { caption: t("Not Executed"), icon: "circle-large", detail: t("It had no effect.") },
  cancelled: { caption: t("Cancelled"), icon: "circle-slash", detail: t("It was started, and then abandoned.") },
};

export const LESSONS: Record<LearningOutcome, StatusStyle> = {
  no_change: { caption: t("Nothing to change"), icon: "dash" },
  propose_memory: { caption: t("Proposed a memory"), icon: "bookmark" },
  propose_rule: { caption: t("Proposed a rule"), icon: "bookmark" },
  propose_skill: { caption: t("Proposed a skill"), icon: "bookmark" },
  experiment: { caption: t("Began an experiment"), icon: "beaker" },
  need_evidence: { caption: t("Needed more evidence"), icon: "search" },
};

export const REFLECTIONS: Record<Reflection["status"], StatusStyle> = {
  reviewing: { caption: t("Reflecting"), ...BUSY },
  executing: { caption: t("Writing a lesson"), ...BUSY },
  completed: { caption: t("Reflected"), icon: "pass" },
  failed: { caption: t("A reflection failed"), ...FAILED },
  interrupted: INTERRUPTED,
};

export const CANDIDATES: Record<Candidate["status"], StatusStyle & { meaning: string }> = {
  pending: { caption: t("Waiting"), icon: "clock", meaning: t("It has not been evaluated yet.") },
  evaluating: {
    caption: t("Evaluating"),
    ...BUSY,
    meaning: t("Each case is run without the change, and then with it."),
  },
  ready: { caption: t("Ready"), ...PASSED, meaning: t("It has passed every gate. Nothing changes until you say so.") },
  rejected: { caption: t("Did not pass"), icon: "circle-slash", meaning: t("It has failed a gate.") },
  void: { caption: t("Out of date"), icon: "history", meaning: "" },
  failed: { caption: t("Failed"), ...FAILED, meaning: t("It could not be evaluated.") },
  interrupted: { ...INTERRUPTED, meaning: "" },
  trial: {
    caption: t("On trial"),
    icon: "beaker",
    meaning: t("Sessions get its text while initiative is on. No file is written."),
  },
  promoted: { caption: t("Promoted"), icon: "verified", meaning: t("It is written to the project's files.") },
  rolled_back: { caption: t("Rolled back"), icon: "discard", meaning: t("It is no longer in effect.") },
};

export function describeCandidateStatus({ status, results, cases }: Candidate): string {
  const { caption } = CANDIDATES[status];
  return status === "evaluating" && cases ? t("Evaluating case {0} of {1}", results.length + 1, cases) : caption;
}

/** Says what a queued action waits for. Undefined for any other action. */
export function describeWait({ waitsFor, waitsUntil }: Partial<InitiativeStatus["actions"][number]> = {}):
  string | undefined {
  const cause = waitsFor && translateMessage(waitsFor);
  return cause && waitsUntil ? t("{0} That is at {1}.", cause, formatMoment(waitsUntil)) : cause;
}
