import { useState, type ReactNode } from "react";
import type { EditDiff } from "../../../../shared/protocol/approval";
import { count, revealHidden } from "../../../../shared/state/wording";

const LINES_AT_ONCE = 500;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** Lines wrap, so that nothing that is being approved lies out of sight to the right. */
export function DiffLines({ diff: { lines } }: { diff: EditDiff }): ReactNode {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  return (
    <div className="diff" tabIndex={0} role="group" aria-label="Diff">
      {lines.slice(0, shown).map((line, index) => {
        const [, start] = /^@@ -\d+\S* \+(\d+)/.exec(line) ?? [];
        return (
          <div key={index} className={KINDS[line.charAt(0)]}>
            <span>{start ? "" : line.charAt(0)}</span>
            <span>{start ? `Line ${start}` : revealHidden(line.slice(1).replace(/\r$/, ""))}</span>
          </div>
        );
      })}
      {lines.length > shown && (
        <button onClick={() => setShown(shown * 4)}>{count(lines.length - shown, "more line")}</button>
      )}
    </div>
  );
}
