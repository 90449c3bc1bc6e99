import { useEffect, useState, type ReactNode } from "react";
import type { Branch } from "../../../../shared/features/tree/protocol";
import { canBranch } from "../../../../shared/state/view";
import { depthsOf, nameOfBranch, revealHidden } from "../../../../shared/state/wording";
import { Icon, IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, useChat } from "../store";

const INDENT_PX = 10;

/** The forks and the rewound parts of the conversation. It is hidden while there is only one branch. */
export function BranchesBar({ sessionId }: { sessionId: string }): ReactNode {
  const rewinds = useChat(({ view }) => (view && canBranch(view.state) ? view.state.rewinds.length : undefined));
  const [isOpen, setOpen] = useState(false);
  // An open list follows the conversation, between turns.
  const seq = useChat(({ view }) => isOpen && !view?.state.turn && view?.state.seq);
  const [changes, setChanges] = useState(0);
  const [branches, setBranches] = useState<Branch[]>([]);
  const [isSummarising, setSummarising] = useState(false);

  useEffect(() => {
    if (rewinds === undefined) return;
    let isLatest = true;
    // A failure means that the server or the session has gone, which the chat says itself.
    host.request("session/tree", { sessionId }).then(
      (tree) => isLatest && setBranches(tree.branches),
      () => undefined,
    );
    return () => {
      isLatest = false;
    };
  }, [sessionId, rewinds, seq, changes]);

  const thenReload = (change: Promise<unknown>): void =>
    attempt(change.finally(() => setChanges((count) => count + 1)));

  function summarise(): void {
    setSummarising(true);
    thenReload(host.request("session/summarise", { sessionId }).finally(() => setSummarising(false)));
  }

  if (branches.length < 2) return null;
  const depths = depthsOf(branches);
  return (
    <details className="top-bar" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="row">
        <Icon name="chevron-right" />
        <Icon name="repo-forked" />
        <span className="clipped">{t("Branches ({0})", branches.length)}</span>
      </summary>
      <ul aria-label={t("Branches")}>
        {branches.map((branch, index) => (
          <li key={branch.branchId} className="list-row" style={{ marginLeft: (depths[index] ?? 0) * INDENT_PX }}>
            <button
              className="list-main"
              title={t("Read this branch")}
              aria-current={branch.isActive}
              onClick={() => attempt(host.run("readBranch", branch))}
            >
              <Icon name={branch.kind === "rewound" ? "history" : "comment-discussion"} />
              <span className="clipped">{revealHidden(nameOfBranch(branch))}</span>
              <small className="detail excerpt">
                {branch.isActive ? t("current") : revealHidden(branch.summary ?? branch.latest)}
              </small>
            </button>
            <span className="list-actions">
              {branch.kind === "session" && (
                <IconButton
                  icon="tag"
                  label={t("Label Branch")}
                  onClick={() => thenReload(host.run("labelBranch", branch))}
                />
              )}
              {!branch.isActive && (
                <IconButton
                  icon="arrow-swap"
                  label={t("Switch to This Branch")}
                  onClick={() => attempt(host.run("openBranch", branch))}
                />
              )}
            </span>
          </li>
        ))}
      </ul>
      {branches.some(({ isActive, summary }) => !isActive && !summary) && (
        <button className="wide" disabled={isSummarising} onClick={summarise}>
          <Icon name={isSummarising ? "loading" : "sparkle"} />
          {t("Summarise the others")}
        </button>
      )}
    </details>
  );
}
