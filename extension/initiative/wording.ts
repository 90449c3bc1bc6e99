// How the view and its pages name things.

import type {
  Candidate,
  InitiativeAction,
  InitiativeDecision,
  LearningOutcome,
  Reflection,
  ReviewOutcome,
} from "../../shared/protocol/initiative";
import { shortNumber } from "../../shared/state/wording";
import { FAILED, PASSED, WARNING, type Look } from "../looks";

const BUSY = { icon: "loading~spin" };
const INTERRUPTED = { words: "Interrupted", icon: "debug-disconnect" };

export const CHOICES: Record<InitiativeDecision["action"], Look> = {
  wait: { words: "Nothing to do", icon: "dash" },
  work: { words: "Work", icon: "rocket" },
  share: { words: "Message", icon: "comment" },
  ask: { words: "Question", icon: "question" },
  learn: { words: "Reflect now", icon: "mortar-board" },
};

export const ACTIONS: Record<InitiativeAction["status"], { words: string } & Partial<Look>> = {
  queued: { words: "Queued", icon: "clock" },
  running: { words: "Working", ...BUSY },
  failed: { words: "Failed", ...FAILED },
  needs_review: { words: "Needs review", ...WARNING },
  completed: { words: "Done" },
  not_executed: { words: "Not executed", icon: "circle-slash" },
  cancelled: { words: "Cancelled", icon: "circle-slash" },
};

export const REVIEWS: Record<ReviewOutcome, Look & { detail: string }> = {
  completed: { words: "Completed", icon: "pass", detail: "It was done, and is not to be done again." },
  not_executed: { words: "Not Executed", icon: "circle-large", detail: "It had no effect." },
  cancelled: { words: "Cancelled", icon: "circle-slash", detail: "It was begun and given up." },
};

export const LESSONS: Record<LearningOutcome, Look> = {
  no_change: { words: "Nothing to change", icon: "dash" },
  propose_memory: { words: "Proposed a memory", icon: "bookmark" },
  propose_rule: { words: "Proposed a rule", icon: "bookmark" },
  propose_skill: { words: "Proposed a skill", icon: "bookmark" },
  experiment: { words: "Began an experiment", icon: "beaker" },
  need_evidence: { words: "Needed more evidence", icon: "search" },
};

export const REFLECTIONS: Record<Reflection["status"], Look> = {
  reviewing: { words: "Reflecting", ...BUSY },
  executing: { words: "Writing a lesson", ...BUSY },
  completed: { words: "Reflected", icon: "pass" },
  failed: { words: "A reflection failed", ...FAILED },
  interrupted: INTERRUPTED,
};

export const CANDIDATES: Record<Candidate["status"], Look & { meaning: string }> = {
  pending: { words: "Waiting", icon: "clock", meaning: "It has not been evaluated yet." },
  evaluating: { words: "Evaluating", ...BUSY, meaning: "Each case is run without the change, and then with it." },
  ready: { words: "Ready", ...PASSED, meaning: "It has passed every gate. Nothing changes until you say so." },
  rejected: { words: "Did not pass", icon: "circle-slash", meaning: "It has failed a gate." },
  void: { words: "Out of date", icon: "history", meaning: "" },
  failed: { words: "Failed", ...FAILED, meaning: "It could not be evaluated." },
  interrupted: { ...INTERRUPTED, meaning: "" },
  trial: {
    words: "On trial",
    icon: "beaker",
    meaning: "Sessions get its text while initiative is on. No file is written.",
  },
  promoted: { words: "Promoted", icon: "verified", meaning: "It is written to the project's files." },
  rolled_back: { words: "Rolled back", icon: "discard", meaning: "It no longer holds." },
};

export function standingOf({ status, results, cases }: Candidate): string {
  const { words } = CANDIDATES[status];
  return status === "evaluating" && cases ? `${words} case ${results.length + 1} of ${cases}` : words;
}

export function tokens(amount: number): string {
  return `${shortNumber(amount)} tokens`;
}
