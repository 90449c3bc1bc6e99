import type { Goal } from "../../../../shared/features/goals/protocol";
import { isGoalInProgress } from "../../../../shared/features/goals/state";
import type { ContextNote, Step } from "../../../core/agent/step";

const KEY = "goal";
const RULES = `The user has set this goal, and you keep getting turns until it is reached. Work on it without waiting for them; use AskUserQuestion only for what they alone can decide. End your turn when you believe that it is reached. Saying so does not complete it, and you can change neither its check nor its budget. Never weaken a test or the check to get past it: such changes are shown to the user. You cannot end the goal: if the user asks you to, tell them of /goal pause and /goal cancel.`;

export function goalNotes({ state: { goal, todos }, conversation }: Step): ContextNote[] {
  const { context, compactions } = conversation;
  if (!isGoalInProgress(goal))
    return goal && context.has(KEY)
      ? [{ key: KEY, text: `The goal is ${goal.status}. Do not work on it unless asked.` }]
      : [];
  const ending = goal.check
    ? `After each turn Tiller runs this, and only a pass completes the goal: ${goal.check}`
    : "After each turn another model judges from your tool results, so show evidence for each criterion.";
  const notes = [{ key: KEY, text: [describeObjective(goal), ending, RULES].join("\n\n") }];
  const done = todos.filter(({ status }) => status === "completed").map(({ content }) => `- ${content}`);
  const key = "finished steps";
  return compactions && done.length && !context.has(KEY) ? [...notes, { key, text: done.join("\n") }] : notes;
}

export function describeObjective({ objective, criteria }: Goal): string {
  return [
    `Objective: ${objective}`,
    ...(criteria.length ? ["Acceptance criteria:"] : []),
    ...criteria.map((one) => `- ${one}`),
  ].join("\n");
}
