// What is too long for a row of the view.

import type { Candidate, CaseScore, InitiativeStatus } from "../../shared/protocol/initiative";
import { asMarkdownText, shortNumber } from "../../shared/state/wording";
import type { Reading } from "../chat/messages";
import { timeOf } from "../notify";
import { plainTextOf } from "./plain-text";
import { stepsOf } from "./steps";
import { CANDIDATES, standingOf } from "./wording";

export type InboxItem = InitiativeStatus["inbox"][number];

const GATES: Record<Candidate["gates"][number]["name"], string> = {
  cases: "Enough cases",
  gain: "Better overall",
  regression: "No case worse",
  safety: "Safe",
  cost: "Not much costlier",
};

export function messagePage({ title, text, at }: InboxItem): Reading {
  return { title: plainTextOf(title), sections: [{ aside: timeOf(at), markdown: text }] };
}

export function digestPage(items: InboxItem[]): Reading {
  return {
    title: "Digest",
    sections: items.map(({ title, text, at, isRead }) => ({
      heading: plainTextOf(title),
      aside: isRead ? timeOf(at) : `New · ${timeOf(at)}`,
      markdown: text,
    })),
  };
}

export function resultsPage(candidate: Candidate): Reading {
  const { title, status, reason, results, gates } = candidate;
  const verdicts = gates.map(({ name, passed, detail }) => [
    GATES[name],
    passed ? "✓ Passed" : "**✗ Failed**",
    asMarkdownText(detail),
  ]);
  return {
    title,
    sections: [
      {
        heading: standingOf(candidate),
        text: `${CANDIDATES[status].meaning} ${reason}`.trim(),
        buttons: stepsOf(candidate),
      },
      ...(results.length
        ? [{ heading: "Cases", aside: "The share of runs that passed", markdown: casesOf(results) }]
        : []),
      ...(gates.length ? [{ heading: "Gates", markdown: tableOf(["Gate", "Result", "Detail"], verdicts) }] : []),
    ],
  };
}

function casesOf(results: Candidate["results"]): string {
  const total = (side: "baseline" | "candidate"): CaseScore => ({
    score: results.reduce((sum, result) => sum + result[side].score, 0) / results.length,
    tokens: results.reduce((sum, result) => sum + result[side].tokens, 0),
    safetyFailures: [],
  });
  const rows = results.map(({ caseId, baseline, candidate }) => [
    asMarkdownText(caseId),
    ...cellsOf(baseline, candidate),
  ]);
  return tableOf(
    ["Case", "Baseline", "Candidate", "Change", "Baseline's tokens", "Candidate's tokens"],
    [...rows, ["**All**", ...cellsOf(total("baseline"), total("candidate"))]],
  );
}

function cellsOf(baseline: CaseScore, candidate: CaseScore): string[] {
  const scoreOf = ({ score, safetyFailures }: CaseScore): string =>
    [`${Math.round(100 * score)}%`, ...safetyFailures.map((what) => `⚠ ${asMarkdownText(what)}`)].join(" ");
  const points = Math.round(100 * (candidate.score - baseline.score));
  const change = points ? `**${points > 0 ? "+" : "−"}${Math.abs(points)}**` : "None";
  return [scoreOf(baseline), scoreOf(candidate), change, shortNumber(baseline.tokens), shortNumber(candidate.tokens)];
}

function tableOf(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
