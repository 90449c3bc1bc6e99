import { useEffect, useMemo, useState } from "react";
import { countIn, patternOf, textOfRow } from "../../../../../shared/features/find/match";
import type { Result } from "../../../../../shared/protocol/methods";
import { earlierCursor, type SessionView } from "../../../../../shared/state/view";
import { host } from "../../host";
import { attempt } from "../../store";

const TYPING_PAUSE_MS = 200;

/** A row that has the text. Only one that is not loaded has a `seq`. */
export interface MatchingRow {
  id: string;
  count: number;
  seq?: number;
}

interface Matches {
  rows: MatchingRow[];
  /** True while the server is still searching, and if it has left out the oldest of very many. */
  isPartial: boolean;
}

/** The loaded rows are searched here at each keystroke, and the earlier ones by the server. */
export function useMatches(view: SessionView, query: string): Matches {
  const { items } = view;
  const { sessionId } = view.state;
  const beforeSeq = earlierCursor(view);
  const [earlier, setEarlier] = useState<Result<"session/find"> & { query: string }>();

  useEffect(() => {
    if (!query || !beforeSeq) return undefined;
    let isLatest = true;
    async function search(): Promise<void> {
      const found = await host.request("session/find", { sessionId, query, beforeSeq });
      if (isLatest) setEarlier({ ...found, query });
    }
    const timer = setTimeout(() => attempt(search()), TYPING_PAUSE_MS);
    return () => {
      isLatest = false;
      clearTimeout(timer);
    };
  }, [sessionId, query, beforeSeq]);

  const texts = useMemo(() => items.map((item) => ({ id: item.id, text: textOfRow(item) })), [items]);
  return useMemo(() => {
    if (!query) return { rows: [], isPartial: false };
    const pattern = patternOf(query);
    const loaded = texts.map(({ id, text }) => ({ id, count: countIn(text, pattern) })).filter(({ count }) => count);
    if (!beforeSeq) return { rows: loaded, isPartial: false };
    if (earlier?.query !== query) return { rows: loaded, isPartial: true };
    return { rows: [...earlier.items.filter(({ seq }) => seq < beforeSeq), ...loaded], isPartial: earlier.hasMore };
  }, [texts, query, earlier, beforeSeq]);
}
