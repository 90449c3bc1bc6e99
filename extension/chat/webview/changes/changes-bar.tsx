import type { ReactNode } from "react";
import { IconButton, LineCounts } from "../../../page/webview/controls";
import { t, tCount } from "../../../page/webview/l10n";
import { Evidence } from "../board/evidence";
import { host } from "../host";
import { attempt, useChat } from "../store";

const SHOWN_CHECKS = 2;

export function ChangesBar(): ReactNode {
  const changes = useChat(({ changes }) => changes);
  const isInPlace = useChat(({ view }) => !view?.state.worktree);
  if (!changes) return null;
  const files = tCount(changes.files, "{0} file", "{0} files");
  return (
    <div className="changes-box">
      <div className="changes-bar row">
        <span className="clipped">
          {changes.isSince ? (
            t("{0} since your comments", files)
          ) : (
            <>
              {files} <LineCounts {...changes} />
            </>
          )}
        </span>
        <button className="primary" onClick={() => attempt(host.run("reviewChanges"))}>
          {changes.isSince ? t("Show all") : t("Review")}
        </button>
        {!changes.isSince && (
          <>
            <button onClick={() => attempt(host.run("applyAll"))}>{isInPlace ? t("Keep all") : t("Apply all")}</button>
            <IconButton
              icon="discard"
              label={isInPlace ? t("Undo all") : t("Discard all")}
              onClick={() => attempt(host.run("discardAll"))}
            />
          </>
        )}
      </div>
      {changes.checks.length + changes.changedTests.length > 0 && (
        <Evidence {...changes} checks={changes.checks.slice(0, SHOWN_CHECKS)} />
      )}
    </div>
  );
}
