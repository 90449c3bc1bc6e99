import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { SessionEvent } from "../../../../shared/protocol/events";
import {
  earlierCursor,
  eventsWithItems,
  withEarlier,
  type SessionView,
  type Stretch,
} from "../../../../shared/state/view";
import { host } from "../host";
import { changeView, getChat } from "../store";

/** How many events before a search's match are shown with it. */
const LEADING_EVENTS = 40;

interface Paging {
  /** An older part of the conversation, shown in place of its end, so that a jump need not load all that lies between. */
  excerpt: Stretch | undefined;
  showEarlier: (scroller: HTMLElement) => Promise<void>;
  showLater: () => Promise<void>;
  showRow: (row: { id: string; seq?: number }) => Promise<void>;
  showLatest: () => void;
}

export function usePaging(view: SessionView): Paging {
  const { sessionId, rewinds } = view.state;
  const [kept, setKept] = useState<Stretch & { rewinds: number }>();
  const excerpt = kept?.rewinds === rewinds.length ? kept : undefined;
  /** Counts the user's jumps, so that a page that arrives late is dropped. */
  const jumps = useRef(0);

  async function eventsAt(where: { beforeSeq?: number; afterSeq?: number; limit?: number }): Promise<SessionEvent[]> {
    return (await host.request("session/events", { sessionId, ...where })).events;
  }

  /** An excerpt that reaches the loaded end of the conversation becomes a part of it. */
  function show(events: SessionEvent[]): void {
    const isJoined = events.at(-1)?.id === getChat().view?.events[0]?.parentId;
    if (isJoined) changeView((now) => withEarlier(now, events));
    setKept(isJoined ? undefined : { ...eventsWithItems(events), rewinds: rewinds.length });
  }

  function showLatest(): void {
    jumps.current++;
    setKept(undefined);
  }

  return {
    excerpt,
    showLatest,

    async showEarlier(scroller) {
      const page = await eventsAt({ beforeSeq: earlierCursor(excerpt ?? view) });
      // The new rows go above the ones in sight, which stay where they are.
      const fromEnd = scroller.scrollHeight - scroller.scrollTop;
      flushSync(() => {
        if (excerpt) setKept((now) => now && withEarlier(now, page));
        else changeView((now) => withEarlier(now, page));
      });
      scroller.scrollTo({ top: scroller.scrollHeight - fromEnd });
    },

    async showLater() {
      const jump = ++jumps.current;
      const events = excerpt?.events ?? [];
      const page = await eventsAt({ afterSeq: events.at(-1)?.seq, beforeSeq: earlierCursor(view) });
      if (jump === jumps.current) show([...events, ...page]);
    },

    async showRow({ id, seq }) {
      if (seq === undefined) return showLatest();
      const jump = ++jumps.current;
      if (excerpt?.items.some((item) => item.id === id)) return;
      const pages = await Promise.all([
        eventsAt({ beforeSeq: seq, limit: LEADING_EVENTS }),
        eventsAt({ afterSeq: seq - 1, beforeSeq: earlierCursor(view) }),
      ]);
      if (jump === jumps.current) show(pages.flat());
    },
  };
}
