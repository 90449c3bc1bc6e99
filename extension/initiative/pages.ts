// Builds the reader's pages for content that is too long for a row of the Initiative view.

import type { Candidate, CaseScore, InitiativeStatus } from "../../shared/features/initiative/protocol";
import { asMarkdownText, shortNumber } from "../../shared/state/wording";
import type { ReaderPage } from "../chat/messages";
import { formatTime } from "../tree-items";
import { t, translateMessage } from "../l10n";
import { plainTextOf } from "./plain-text";
import { candidateButtons } from "./candidate-buttons";
import { CANDIDATES, describeCandidateStatus } from "./wording";

export type InboxItem = InitiativeStatus["inbox"][number];

const GATES: Record<Candidate["gates"][number]["name"], string> = {
  cases: t("Enough cases"),
  gain: t("Better overall"),
  regression: t("No case worse"),
  safety: t("Safe"),
  cost: t("Not much costlier"),
};

export function messagePage({ title, text, at }: InboxItem): ReaderPage {
  return { title: plainTextOf(title), sections: [{ aside: formatTime(at), markdown: text }] };
}

export function digestPage(items: InboxItem[]): ReaderPage {
  return {
    title: t("Digest"),
    sections: items.map(({ title, text, at, isRead }) => ({
      heading: plainTextOf(title),
      aside: isRead ? formatTime(at) : t("New · {0}", formatTime(at)),
      markdown: text,
    })),
  };
}

export function resultsPage(candidate: Candidate): ReaderPage {
  const { title, status, reason, results, gates } = candidate;
  const verdicts = gates.map(({ name, passed, detail }) => [
    GATES[name],
    passed ? `✓ ${t("Passed")}` : `**✗ ${t("Failed")}**`,
    asMarkdownText(translateMessage(detail)),
  ]);
  return {
    title,
    sections: [
      {
        heading: describeCandidateStatus(candidate),
        text: `${CANDIDATES[status].meaning} ${translateMessage(reason)}`.trim(),
        buttons: candidateButtons(candidate),
      },
      ...(results.length
        ? [{ heading: t("Cases"), aside: t("The share of runs that passed"), markdown: casesOf(results) }]
        : []),
      ...(gates.length
        ? [{ heading: t("Gates"), markdown: tableOf([t("Gate"), t("Result"), t("Detail")], verdicts) }]
        : []),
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
    [t("Case"), t("Baseline"), t("Candidate"), t("Change"), t("Baseline's tokens"), t("Candidate's tokens")],
    [...rows, [`**${t("All")}**`, ...cellsOf(total("baseline"), total("candidate"))]],
  );
}

function cellsOf(baseline: CaseScore, candidate: CaseScore): string[] {
  const scoreOf = ({ score, safetyFailures }: CaseScore): string =>
    [`${Math.round(100 * score)}%`, ...safetyFailures.map((what) => `⚠ ${asMarkdownText(what)}`)].join(" ");
  const points = Math.round(100 * (candidate.score - baseline.score));
  const sign = points > 0 ? "+" : "−";
  const change = points ? `**${sign}${Math.abs(points)}**` : t("None");
  return [scoreOf(baseline), scoreOf(candidate), change, shortNumber(baseline.tokens), shortNumber(candidate.tokens)];
}

function tableOf(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
