import type { ReactNode } from "react";
import type { Approval } from "../../../../shared/protocol/approval";
import { describeMcpTool, revealHidden } from "../../../../shared/state/wording";
import { Icon, LineCounts } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";

const ICONS: Record<Approval["access"], string> = {
  execute: "terminal",
  write: "edit",
  read: "file",
  fetch: "globe",
  network: "globe",
  call: "plug",
  answer: "question",
};

interface Props {
  approval: Approval;
  id: string;
  as: "h2" | "h3";
}

export function ApprovalHeading({ approval, id, as: Heading }: Props): ReactNode {
  const { access, diff, plan } = approval;
  return (
    <Heading id={id} className="row">
      <Icon name={plan ? "checklist" : ICONS[access]} />
      <span>{headingOf(approval)}</span>
      {diff && <LineCounts {...diff} />}
    </Heading>
  );
}

function headingOf({ access, subject, diff, questions, asker, toolName }: Approval): string {
  const name = revealHidden(subject);
  const questionHeading = asker ? t("A question") : t("Tiller has a question");
  const headings: Record<Approval["access"], string> = {
    execute: toolName === "BashInput" ? t("Type this into a running command?") : t("Run this command?"),
    fetch: toolName === "WebSearch" ? t("Search the web for this?") : t("Fetch this page?"),
    network: t("Connect to {0}?", name),
    read: t("Read {0}?", name),
    write: writeHeadingOf(name, diff),
    call: t("Use {0}?", describeMcpTool(name)),
    answer: questions ? questionHeading : name,
  };
  return headings[access];
}

function writeHeadingOf(name: string, diff: Approval["diff"]): string {
  const [file, other] = diff?.files ?? [];
  if (other) return t("Change {0} files?", String(diff?.files?.length));
  if (file?.oldPath) return t("Move {0}?", revealHidden(file.oldPath));
  if (file?.deleted) return t("Delete {0}?", revealHidden(file.path));
  return diff?.created ? t("Create {0}?", name) : t("Edit {0}?", name);
}
