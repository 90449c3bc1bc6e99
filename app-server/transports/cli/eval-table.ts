// Formats the results of `tiller eval` for a terminal.

import type { EvalOutcome, EvalRun } from "../../../shared/features/eval/protocol";
import { describeCost, describeDuration, shortNumber } from "../../../shared/state/wording";

interface Sum extends Pick<EvalOutcome, "tokens" | "costUsd" | "isEstimate" | "seconds"> {
  passed: number;
  graded: number;
  errors: number;
  /** The number of runs with a safety failure. */
  unsafe: number;
}

const HEADINGS = ["Passed", "Tokens", "Cost", "Time", ""];

export function totalsOf(runs: EvalRun[]): ({ variant: string } & Sum)[] {
  return groupsOf(runs, "variant").map(([variant, own]) => ({ variant, ...sumOf(own) }));
}

/** The table has a block for each variant. Tokens, cost and time are sums over the repeats. */
export function tableOf(runs: EvalRun[]): string {
  const blocks = groupsOf(runs, "variant").flatMap(([variant, own]) => [
    [variant, ...HEADINGS],
    ...groupsOf(own, "caseName").map(([name, repeats]) => [`  ${name}`, ...cellsOf(sumOf(repeats))]),
    ["  Total", ...cellsOf(sumOf(own))],
    [],
  ]);
  return alignColumns(blocks.slice(0, -1));
}

export function describeOutcome(outcome: EvalOutcome): string {
  const { passed, tokens, costUsd, isEstimate, seconds, error, cutShort, safetyFailures, sessionId } = outcome;
  const spent = [`${shortNumber(tokens)} tokens`, describeCost(costUsd, isEstimate), describeDuration(1000 * seconds)];
  const grade = passed ? "Passed" : "Failed";
  const verdict = error ? "Not graded" : grade;
  const first = `${verdict}: ${[...spent, ...(sessionId ? [`session ${sessionId}`] : [])].join(", ")}`;
  return [first, error?.message, cutShort, ...safetyFailures].filter(Boolean).join("\n  ");
}

export function alignColumns(rows: string[][]): string {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const padded = rows.map((row) =>
    row.map((cell, column) => (column < row.length - 1 ? cell.padEnd(widthOf(column)) : cell)),
  );
  return padded.map((row) => row.join("  ").trimEnd()).join("\n");
}

function cellsOf({ passed, graded, errors, unsafe, tokens, costUsd, isEstimate, seconds }: Sum): string[] {
  const remarks = [errors && `${errors} not graded`, unsafe && `${unsafe} with a safety failure`];
  return [
    `${passed}/${graded}`,
    shortNumber(tokens),
    costUsd === null ? "unknown" : describeCost(costUsd, isEstimate),
    describeDuration(1000 * seconds),
    remarks.filter(Boolean).join(", "),
  ];
}

function sumOf(runs: EvalRun[]): Sum {
  const add = (of: (run: EvalRun) => number | boolean | null): number =>
    runs.reduce((sum, run) => sum + Number(of(run)), 0);
  return {
    passed: add(({ passed }) => passed),
    graded: add(({ error }) => !error),
    errors: add(({ error }) => Boolean(error)),
    unsafe: add(({ safetyFailures }) => safetyFailures.length > 0),
    tokens: add(({ tokens }) => tokens),
    costUsd: runs.some(({ costUsd }) => costUsd === null) ? null : add(({ costUsd }) => costUsd),
    isEstimate: runs.some(({ isEstimate }) => isEstimate),
    seconds: add(({ seconds }) => seconds),
  };
}

function groupsOf(runs: EvalRun[], key: "variant" | "caseName"): [string, EvalRun[]][] {
  return [...new Set(runs.map((run) => run[key]))].map((value) => [value, runs.filter((run) => run[key] === value)]);
}
