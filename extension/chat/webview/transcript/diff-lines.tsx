import { diffWordsWithSpace } from "diff";
import { useState, type ReactNode } from "react";
import type { EditDiff } from "../../../../shared/protocol/approval";
import { revealHidden } from "../../../../shared/state/wording";
import { t, tCount } from "../../../page/webview/l10n";

const LINES_AT_ONCE = 500;
const MAX_CHANGED_WORDS = 20;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** Lines wrap, so that nothing that is being approved lies out of sight to the right. */
export function DiffLines({ diff: { lines } }: { diff: EditDiff }): ReactNode {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  return (
    <div className="diff" tabIndex={0} role="group" aria-label={t("Diff")}>
      {lines.slice(0, shown).map((line, index) => {
        const [, start] = /^@@ -\d+\S* \+(\d+)/.exec(line) ?? [];
        return (
          <div key={index} className={KINDS[line.charAt(0)]}>
            <span>{start ? "" : line.charAt(0)}</span>
            <span>{start ? t("Line {0}", start) : highlightChangedWords(line, counterpartOf(lines, index))}</span>
          </div>
        );
      })}
      {lines.length > shown && (
        <button onClick={() => setShown(shown * 4)}>
          {tCount(lines.length - shown, "{0} more line", "{0} more lines")}
        </button>
      )}
    </div>
  );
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
