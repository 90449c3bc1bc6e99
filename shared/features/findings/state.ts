import type { FeatureFold } from "../../state/fold";
import type { Finding } from "./protocol";

const RANKS = { high: 0, medium: 1, low: 2 };

export const findingFold: FeatureFold<"codeReview"> = {
  initial: () => ({ codeReview: null }),

  reduce({ codeReview }, event) {
    if (event.type === "codeReview.started") {
      const { turnId, taskId, title, root, base, head, isCheckedOut } = event;
      return { codeReview: { turnId, taskId, title, root, base, head, isCheckedOut, findings: [], isFinished: false } };
    }
    if (!codeReview) return undefined;
    if (event.type === "command.finished" && event.name === "review")
      return { codeReview: { ...codeReview, isFinished: true } };
    const { findings } = codeReview;
    if (event.type === "finding.added")
      return { codeReview: { ...codeReview, findings: [...findings, event.finding].sort(worstFirst) } };
    if (event.type !== "finding.closed") return undefined;
    return {
      codeReview: { ...codeReview, findings: findings.filter(({ findingId }) => findingId !== event.findingId) },
    };
  },
};

function worstFirst(a: Finding, b: Finding): number {
  return RANKS[a.severity] - RANKS[b.severity];
}
