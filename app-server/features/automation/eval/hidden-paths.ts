import { join } from "node:path";
import type { HiddenPath } from "../../../core/approvals/rules";

/** The folder of cases, in TILLER_HOME and in the installation. */
export const CASES_FOLDER = "evals";

/** The user's cases are hidden from every agent. `answers` are further paths that would reveal a case's answer. */
export function hiddenPathsOf(home: string, answers: string[] = []): HiddenPath[] {
  const reason = "No agent sees the checks of `tiller eval`, or their answers.";
  return [join(home, CASES_FOLDER), ...answers].map((path) => ({ path, reason }));
}
