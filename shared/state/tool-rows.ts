// What the row of a tool call shows.

import type { ToolItem } from "./transcript";
import { inputOf } from "./wording";

/** These tools get no row unless they fail, because their result is shown elsewhere. */
const TOOLS_WITHOUT_ROW = [
  "TodoWrite",
  "ProposeMemory",
  "StartWorker",
  "ProposeLanding",
  "Nudge",
  "Restart",
  "Pause",
  "Stop",
  "Resume",
];

export function isHidden({ call, status }: ToolItem): boolean {
  return TOOLS_WITHOUT_ROW.includes(call.name) && status !== "error";
}

/** The plan as the user has left it. */
export function planOf({ call, editedPlan }: ToolItem): string | undefined {
  const { plan } = call.name === "ExitPlanMode" ? inputOf(call) : {};
  return editedPlan ?? (typeof plan === "string" ? plan : undefined);
}

/** The result, without what the row's diff or plan shows already. */
export function outputOf({ output, diff, editedPlan }: ToolItem): string {
  if (editedPlan) return output.replace(`\n\n${editedPlan}`, "");
  return diff ? output.split("\n").slice(1).join("\n") : output;
}
