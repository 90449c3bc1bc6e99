import type { Candidate } from "../../shared/features/initiative/protocol";
import type { Button } from "../chat/messages";
import { t } from "../l10n";

const BUTTONS: [label: string, icon: string, command: string, statuses?: Candidate["status"][]][] = [
  [t("Preview the Change"), "diff", "tiller.previewCandidate"],
  [t("Start a Trial"), "beaker", "tiller.trialCandidate", ["ready"]],
  [t("Promote"), "check", "tiller.promoteCandidate", ["ready", "trial"]],
  [t("Roll Back"), "discard", "tiller.rollBackCandidate", ["trial", "promoted"]],
  [t("Evaluate Again"), "refresh", "tiller.evaluateProposal", ["rejected", "void", "failed", "interrupted"]],
];

/** What the user can do with a candidate now, in the view and on its page. */
export function candidateButtons({ id: proposalId, title, status }: Candidate): (Button & { icon: string })[] {
  return BUTTONS.flatMap(([label, icon, command, statuses = [status]]) =>
    statuses.includes(status) ? { label, icon, command, argument: { proposalId, title } } : [],
  );
}
