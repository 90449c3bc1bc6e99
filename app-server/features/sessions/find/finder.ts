import { setImmediate as nextTick } from "node:timers/promises";
import { countIn, patternOf, textOfRow } from "../../../../shared/features/find/match";
import { MAX_FOUND_ROWS } from "../../../../shared/features/find/protocol";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { addToTranscript, type TranscriptItem } from "../../../../shared/state/transcript";
import type { Services } from "../../../core/services";
import { readPathAfter } from "../../../core/sessions/read-path";

const EVENTS_AT_ONCE = 1000;
/** About as long as someone goes on refining a search. */
const KEPT_MS = 30_000;

interface Row {
  id: string;
  seq: number;
  text: string;
}

/** Reads a conversation when a search begins, and keeps its text while the user types. */
export class Finder {
  private last: { key: string; rows: Promise<Row[]> } | undefined;
  private expiry: NodeJS.Timeout | undefined;

  constructor(private readonly services: Services) {}

  async find({ sessionId, query, beforeSeq }: Params<"session/find">): Promise<Result<"session/find">> {
    const state = await this.services.log.state(sessionId);
    const end = Math.min(beforeSeq ?? Infinity, state.seq + 1);
    const key = [sessionId, state.createdAt, state.rewinds.length, end].join();
    if (this.last?.key !== key) this.last = { key, rows: this.read(state) };
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => {
      this.last = undefined;
    }, KEPT_MS).unref();

    const pattern = patternOf(query);
    const items = (await this.last.rows).flatMap(({ id, seq, text }) => {
      const count = seq < end ? countIn(text, pattern) : 0;
      return count ? { id, seq, count } : [];
    });
    return { items: items.slice(-MAX_FOUND_ROWS), hasMore: items.length > MAX_FOUND_ROWS };
  }

  private async read(state: SessionState): Promise<Row[]> {
    const rows: Row[] = [];
    let items: TranscriptItem[] = [];
    let seqs: number[] = [];
    function flush(): void {
      for (const [index, item] of items.entries())
        rows.push({ id: item.id, seq: seqs[index] ?? 0, text: textOfRow(item) });
      items = [];
      seqs = [];
    }

    for (let afterSeq = 0; afterSeq < state.seq; await nextTick()) {
      const events = await readPathAfter(this.services.store, state, afterSeq, EVENTS_AT_ONCE);
      for (const event of events) {
        // A call has its result before the next reply, so each reply is folded apart, which keeps the cost linear.
        if (event.type === "model.replied") flush();
        items = addToTranscript(items, event);
        while (seqs.length < items.length) seqs.push(event.seq);
      }
      afterSeq = events.at(-1)?.seq ?? state.seq;
    }
    flush();
    return rows;
  }
}
