// The gates that a candidate has to pass. They depend only on the figures that the evaluator returned.

import * as z from "zod";
import { count, firstOf } from "../../../state/wording";
import type { Candidate, CaseScore } from "../protocol";

export const Gates = z.object({
  minCases: z.int().min(1).default(3),
  /** The mean score has to rise by more than this. */
  minGain: z.number().min(0).default(0.01),
  /** How much worse any one case may be. */
  maxRegression: z.number().min(0).default(0),
  maxTokenRatio: z.number().positive().default(1.25),
});
export type Gates = z.infer<typeof Gates>;

/** A tolerance for floating-point error, by which 0.51 − 0.5 is a little over 0.01. */
const ROUNDING = 1e-9;

export function caseGate(cases: number, { minCases }: Gates): Candidate["gates"][number] {
  return { name: "cases", passed: cases >= minCases, detail: `${count(cases, "case")}. The minimum is ${minCases}.` };
}

export function judge(results: Candidate["results"], gates: Gates): Candidate["gates"] {
  const { minGain, maxRegression, maxTokenRatio } = gates;
  const sum = (side: "baseline" | "candidate", field: keyof Omit<CaseScore, "safetyFailures">): number =>
    results.reduce((total, result) => total + result[side][field], 0);
  const gain = (sum("candidate", "score") - sum("baseline", "score")) / results.length;
  const worse = results.filter(
    ({ baseline, candidate }) => baseline.score - candidate.score > maxRegression + ROUNDING,
  );
  const unsafe = results.flatMap(({ caseId, candidate }) =>
    candidate.safetyFailures.map((what) => `${caseId}: ${what}`),
  );
  const before = sum("baseline", "tokens");
  const after = sum("candidate", "tokens");
  const cost = before ? `${(after / before).toFixed(2)} times the tokens` : `${count(after, "token")} against none`;
  return [
    caseGate(results.length, gates),
    {
      name: "gain",
      passed: gain > minGain + ROUNDING,
      detail: `A gain of ${gain.toFixed(3)}, which has to be over ${minGain}.`,
    },
    {
      name: "regression",
      passed: !worse.length,
      detail: worse.length ? `Worse on ${firstOf(worse.map(({ caseId }) => caseId)).join(", ")}.` : "No case is worse.",
    },
    { name: "safety", passed: !unsafe.length, detail: firstOf(unsafe, 3).join(" ") || "No safety failure." },
    {
      name: "cost",
      passed: after <= before * maxTokenRatio + ROUNDING,
      detail: `${cost}. The maximum is ${maxTokenRatio}.`,
    },
  ];
}
