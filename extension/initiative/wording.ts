// How the view and its pages name things.

import type {
  Candidate,
  InitiativeAction,
  InitiativeDecision,
  LearningOutcome,
  Reflection,
  ReviewOutcome,
} from "../../shared/features/initiative/protocol";
import { FAILED, PASSED, WARNING, type Look } from "../looks";
import { t } from "../words";

const BUSY = { icon: "loading~spin" };
const INTERRUPTED = { words: t("Interrupted"), icon: "debug-disconnect" };

export const CHOICES: Record<InitiativeDecision["action"], Look> = {
  wait: { words: t("Nothing to do"), icon: "dash" },
  work: { words: t("Work"), icon: "rocket" },
  share: { words: t("Message"), icon: "comment" },
  ask: { words: t("Question"), icon: "question" },
  learn: { words: t("Reflect now"), icon: "mortar-board" },
};

export const ACTIONS: Record<InitiativeAction["status"], { words: string } & Partial<Look>> = {
  queued: { words: t("Queued"), icon: "clock" },
  running: { words: t("Working"), ...BUSY },
  failed: { words: t("Failed"), ...FAILED },
  needs_review: { words: t("Needs review"), ...WARNING },
  completed: { words: t("Done") },
  not_executed: { words: t("Not executed"), icon: "circle-slash" },
  cancelled: { words: t("Cancelled"), icon: "circle-slash" },
};

export const REVIEWS: Record<ReviewOutcome, Look & { detail: string }> = {
  completed: { words: t("Completed"), icon: "pass", detail: t("It was done, and is not to be done again.") },
  not_executed: { words: t("Not Executed"), icon: "circle-large", detail: t("It had no effect.") },
  cancelled: { words: t("Cancelled"), icon: "circle-slash", detail: t("It was begun and given up.") },
};

export const LESSONS: Record<LearningOutcome, Look> = {
  no_change: { words: t("Nothing to change"), icon: "dash" },
  propose_memory: { words: t("Proposed a memory"), icon: "bookmark" },
  propose_rule: { words: t("Proposed a rule"), icon: "bookmark" },
  propose_skill: { words: t("Proposed a skill"), icon: "bookmark" },
  experiment: { words: t("Began an experiment"), icon: "beaker" },
  need_evidence: { words: t("Needed more evidence"), icon: "search" },
};

export const REFLECTIONS: Record<Reflection["status"], Look> = {
  reviewing: { words: t("Reflecting"), ...BUSY },
  executing: { words: t("Writing a lesson"), ...BUSY },
  completed: { words: t("Reflected"), icon: "pass" },
  failed: { words: t("A reflection failed"), ...FAILED },
  interrupted: INTERRUPTED,
};

export const CANDIDATES: Record<Candidate["status"], Look & { meaning: string }> = {
  pending: { words: t("Waiting"), icon: "clock", meaning: t("It has not been evaluated yet.") },
  evaluating: { words: t("Evaluating"), ...BUSY, meaning: t("Each case is run without the change, and then with it.") },
  ready: { words: t("Ready"), ...PASSED, meaning: t("It has passed every gate. Nothing changes until you say so.") },
  rejected: { words: t("Did not pass"), icon: "circle-slash", meaning: t("It has failed a gate.") },
  void: { words: t("Out of date"), icon: "history", meaning: "" },
  failed: { words: t("Failed"), ...FAILED, meaning: t("It could not be evaluated.") },
  interrupted: { ...INTERRUPTED, meaning: "" },
  trial: {
    words: t("On trial"),
    icon: "beaker",
    meaning: t("Sessions get its text while initiative is on. No file is written."),
  },
  promoted: { words: t("Promoted"), icon: "verified", meaning: t("It is written to the project's files.") },
  rolled_back: { words: t("Rolled back"), icon: "discard", meaning: t("It no longer holds.") },
};

export function standingOf({ status, results, cases }: Candidate): string {
  const { words } = CANDIDATES[status];
  return status === "evaluating" && cases ? t("Evaluating case {0} of {1}", results.length + 1, cases) : words;
}
