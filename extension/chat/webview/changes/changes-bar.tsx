// A session's changes, as a bar above the composer that unfolds into the list of files.

import { useEffect, useId, useState, type ReactNode } from "react";
import { describeSwitch } from "../../../../shared/features/review/wording";
import { firstOf, revealHidden, totalsOf } from "../../../../shared/state/wording";
import { Icon, IconButton, LineCounts } from "../../../page/webview/controls";
import { t, tCount, translateMessage } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import type { ChangesPanel } from "../../messages";
import { Evidence } from "../board/evidence";
import { recoverFocus, useChat } from "../store";
import { Conflicts } from "./conflicts";
import { FileList } from "./file-list";
import { MessageForm } from "./message-form";
import { run } from "./run";
import { useFocusReports } from "./use-focus-reports";
import "./changes.css";

const CHECKS_WHEN_FOLDED = 2;
const NAMED_COMMITS = 3;

export function ChangesBar(): ReactNode {
  const panel = useChat(({ changes }) => changes);
  const [isOpen, setOpen] = useState(false);
  useFocusReports();
  // The button that had the focus goes with the form, the conflicts or the last file.
  const parts = [panel?.form, panel?.conflicts.length, panel?.files.length, panel].map(Boolean).join();
  useEffect(recoverFocus, [parts]);
  if (!panel) return null;
  const { sessionId, form, conflicts, files, unattributed, problem, isSince } = panel;
  if (form) return <MessageForm key={`${sessionId} ${form.purpose}`} panel={panel} form={form} />;
  if (conflicts.length) return <Conflicts panel={panel} />;
  if (problem)
    return <Problem severity="warning" message={t("The changes cannot be shown. {0}", translateMessage(problem))} />;
  return files.length || unattributed || isSince ? (
    <Changes key={sessionId} panel={panel} isOpen={isOpen} onToggle={() => setOpen(!isOpen)} />
  ) : (
    <Kept panel={panel} />
  );
}

interface ChangesProps {
  panel: ChangesPanel;
  isOpen: boolean;
  onToggle: () => void;
}

function Changes({ panel, isOpen, onToggle }: ChangesProps): ReactNode {
  const { files, unattributed = [], isSince, isInPlace, checks, changedTests, commits, switched } = panel;
  const id = useId();
  const count = tCount(files.length, "{0} file", "{0} files");
  const unclear = tCount(
    unattributed.length,
    "{0} file changed while a command ran",
    "{0} files changed while commands ran",
  );
  const title = isSince ? t("{0} since your comments", count) : files.length ? count : unclear;

  return (
    <section className="changes" aria-label={t("Changes")}>
      <header>
        <button className="fold" title={title} aria-expanded={isOpen} aria-controls={id} onClick={onToggle}>
          <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
          <span className="summary">
            <span className="clipped">{title}</span>
            {files.length > 0 && !isSince && <LineCounts {...totalsOf(files)} />}
          </span>
          {files.length > 0 && unattributed.length > 0 && (
            <span className="row" title={unclear}>
              <Icon name="question" />
              <span className="visually-hidden">{unclear}</span>
            </span>
          )}
        </button>
        {(files.length > 0 || isSince) && (
          <div className="decide">
            <button className="primary" onClick={() => run(panel, "reviewChanges")}>
              {isSince ? t("Show all") : t("Review")}
            </button>
            {!isSince && (
              <>
                <button onClick={() => run(panel, "applyAll")}>{isInPlace ? t("Keep all") : t("Apply all")}</button>
                <IconButton
                  icon="discard"
                  label={isInPlace ? t("Undo all") : t("Discard all")}
                  onClick={() => run(panel, "discardAll")}
                />
              </>
            )}
          </div>
        )}
      </header>
      {switched && (
        <p className="note warning">
          <Icon name="git-branch" />
          {revealHidden(describeSwitch(switched))}
        </p>
      )}
      {files.length > 0 && checks.length + changedTests.length > 0 && (
        <Evidence checks={checks.slice(0, isOpen ? undefined : CHECKS_WHEN_FOLDED)} changedTests={changedTests} />
      )}
      <div id={id} className="unfolded" hidden={!isOpen}>
        {isOpen && (
          <>
            {commits.length > 0 && (
              <p className="note">
                <Icon name="git-commit" />
                {revealHidden(
                  t(
                    "With {0}: {1}",
                    tCount(commits.length, "{0} commit", "{0} commits"),
                    firstOf(commits, NAMED_COMMITS).join("; "),
                  ),
                )}
              </p>
            )}
            {isSince && !files.length && <p className="note">{t("Nothing has changed since your comments.")}</p>}
            <FileList panel={panel} />
            <MoreActions panel={panel} />
          </>
        )}
      </div>
    </section>
  );
}

function MoreActions({ panel }: { panel: ChangesPanel }): ReactNode {
  const { isInPlace, isSince, hasRound, files } = panel;
  return (
    <div className="more">
      {hasRound && !isSince && <button onClick={() => run(panel, "reviewSince")}>{t("Since my comments")}</button>}
      <button onClick={() => run(panel, "commit")}>{t("Commit…")}</button>
      {!isInPlace && (
        <>
          {files.length > 0 && <button onClick={() => run(panel, "landChanges")}>{t("Land…")}</button>}
          <button onClick={() => run(panel, "push")}>{t("Push…")}</button>
          <button onClick={() => run(panel, "openPullRequest")}>{t("Pull request…")}</button>
        </>
      )}
      <button onClick={() => run(panel, "takeBack")}>{t("Undo the last review action")}</button>
    </div>
  );
}

/** A keep leaves no row in the transcript, so this is where it can be taken back. */
function Kept({ panel }: { panel: ChangesPanel }): ReactNode {
  return (
    <section className="changes" aria-label={t("Changes")}>
      <header>
        <span className="title clipped" role="status">
          {t("Changes kept")}
        </span>
        <div className="decide">
          <button onClick={() => run(panel, "commit")}>{t("Commit…")}</button>
          <IconButton icon="history" label={t("Undo the last review action")} onClick={() => run(panel, "takeBack")} />
          <IconButton icon="close" label={t("Dismiss")} onClick={() => run(panel, "dismissReviewNote")} />
        </div>
      </header>
    </section>
  );
}
