import { Fragment, memo, useContext, useMemo, useState, type ReactNode } from "react";
import type { EditDiff } from "../../../../shared/protocol/approval";
import { filesOfDiff, type FileDiff } from "../../../../shared/state/diffs";
import { revealHidden } from "../../../../shared/state/wording";
import { LineCounts } from "../../../page/webview/controls";
import { t, tCount } from "../../../page/webview/l10n";
import { diffTokensOf } from "./diff-tokens";
import { IsFound } from "./found";

const LINES_AT_ONCE = 500;
const LINES_WHEN_FOUND = 8000;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** Lines wrap, so that nothing that is being approved lies out of sight to the right. */
export function DiffLines({ diff }: { diff: EditDiff }): ReactNode {
  const [shown, setShown] = useState(useContext(IsFound) ? LINES_WHEN_FOUND : LINES_AT_ONCE);
  const files = useMemo(() => filesOfDiff(diff), [diff]);
  const lengths = files.map(({ lines }) => lines.length);
  const linesBefore = (index: number): number => lengths.slice(0, index).reduce((sum, length) => sum + length, 0);
  const hidden = linesBefore(files.length) - shown;
  return (
    <div className="diff" tabIndex={0} role="group" aria-label={t("Diff")}>
      {files.map((file, index) => (
        <Fragment key={index}>
          {diff.files && <FileHeading file={file} />}
          <Lines file={file} count={Math.max(0, shown - linesBefore(index))} />
        </Fragment>
      ))}
      {hidden > 0 && (
        <button onClick={() => setShown(shown * 4)}>{tCount(hidden, "{0} more line", "{0} more lines")}</button>
      )}
    </div>
  );
}

/** Every file is named, even if its lines are not shown yet. */
function FileHeading({ file }: { file: FileDiff }): ReactNode {
  const { path, oldPath, created, deleted } = file;
  const status = (deleted && t("Deleted")) || (created && t("New"));
  return (
    <header>
      <span>{revealHidden(oldPath ? `${oldPath} → ${path}` : path)}</span>
      {status && <small>{status}</small>}
      <LineCounts {...file} />
    </header>
  );
}

/** Memoised, so that typing a note on a card does not highlight its diff again. */
const Lines = memo(function Lines({ file, count }: { file: FileDiff; count: number }): ReactNode {
  const lines = file.lines.slice(0, count);
  const tokens = diffTokensOf(lines, file.path);
  return lines.map((line, index) => {
    const [, start] = /^@@ -\d+\S* \+(\d+)/.exec(line) ?? [];
    const code = tokens[index]?.map(({ text, className, isChanged }, position) => {
      // A changed word lies on a strong tint, where a syntax colour would be hard to read.
      if (isChanged) return <mark key={position}>{text}</mark>;
      return className ? (
        <span key={position} className={className}>
          {text}
        </span>
      ) : (
        text
      );
    });
    return (
      <div key={index} className={KINDS[line.charAt(0)]}>
        <span>{start ? "" : line.charAt(0)}</span>
        <span>{start ? t("Line {0}", start) : code}</span>
      </div>
    );
  });
});
