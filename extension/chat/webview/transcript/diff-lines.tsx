import { diffWordsWithSpace } from "diff";
import { Fragment, useState, type ReactNode } from "react";
import type { EditDiff } from "../../../../shared/protocol/approval";
import { filesOfDiff, type FileDiff } from "../../../../shared/state/diffs";
import { revealHidden } from "../../../../shared/state/wording";
import { LineCounts } from "../../../page/webview/controls";
import { t, tCount } from "../../../page/webview/l10n";

const LINES_AT_ONCE = 500;
const MAX_CHANGED_WORDS = 20;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** Lines wrap, so that nothing that is being approved lies out of sight to the right. */
export function DiffLines({ diff }: { diff: EditDiff }): ReactNode {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const files = filesOfDiff(diff);
  const lengths = files.map(({ lines }) => lines.length);
  const linesBefore = (index: number): number => lengths.slice(0, index).reduce((sum, length) => sum + length, 0);
  const hidden = linesBefore(files.length) - shown;
  return (
    <div className="diff" tabIndex={0} role="group" aria-label={t("Diff")}>
      {files.map((file, index) => (
        <Fragment key={index}>
          {diff.files && <FileHeading file={file} />}
          <Lines lines={file.lines} count={Math.max(0, shown - linesBefore(index))} />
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

function Lines({ lines, count }: { lines: string[]; count: number }): ReactNode {
  return lines.slice(0, count).map((line, index) => {
    const [, start] = /^@@ -\d+\S* \+(\d+)/.exec(line) ?? [];
    return (
      <div key={index} className={KINDS[line.charAt(0)]}>
        <span>{start ? "" : line.charAt(0)}</span>
        <span>{start ? t("Line {0}", start) : highlightChangedWords(line, counterpartOf(lines, index))}</span>
      </div>
    );
  });
}

/** Where one line was replaced by exactly one other, returns the other line of that pair. */
function counterpartOf(lines: string[], index: number): string | undefined {
  const removed = lines[index]?.startsWith("+") ? index - 1 : index;
  const signs = [-1, 0, 1, 2].map((offset) => lines[removed + offset]?.charAt(0) ?? " ").join("");
  return /^[^-]-\+[^+]$/.test(signs) ? lines[removed === index ? index + 1 : removed] : undefined;
}

function highlightChangedWords(line: string, counterpart: string | undefined): ReactNode {
  const textOf = (whole: string): string => revealHidden(whole.slice(1).replace(/\r$/, ""));
  const words =
    counterpart && diffWordsWithSpace(textOf(counterpart), textOf(line), { maxEditLength: MAX_CHANGED_WORDS });
  if (!words) return textOf(line);
  return words.map(
    ({ added, removed, value }, index) => !removed && (added ? <mark key={index}>{value}</mark> : value),
  );
}
