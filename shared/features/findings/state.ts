import type { FeatureFold } from "../../state/fold";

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
      return { codeReview: { ...codeReview, findings: [...findings, event.finding] } };
    if (event.type !== "finding.closed") return undefined;
    return {
      codeReview: { ...codeReview, findings: findings.filter(({ findingId }) => findingId !== event.findingId) },
    };
  },
};
