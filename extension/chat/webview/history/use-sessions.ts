import { useEffect, useState } from "react";
import type { Params } from "../../../../shared/protocol/methods";
import type { SessionSummary } from "../../../../shared/protocol/session";
import { host } from "../host";
import { attempt, useChat } from "../store";

export type Filter = Omit<Params<"session/list">, "cursor" | "limit">;

export interface Listing {
  items: SessionSummary[];
  inArchive: number;
  /** False while the items are still those of an earlier filter, or before any have come. */
  isCurrent: boolean;
  /** Undefined if there are no more. */
  loadMore?: () => void;
}

interface Loaded {
  key?: string;
  items: SessionSummary[];
  inArchive: number;
  hasMore: boolean;
}

const NOTHING: Loaded = { items: [], inArchive: 0, hasMore: false };

/** The sessions that fit the filter, kept up to date. With no filter there are none. */
export function useSessions(filter: Filter | null): Listing {
  const version = useChat(({ sessionsVersion }) => sessionsVersion);
  const isConnected = useChat(({ server }) => server.kind === "connected");
  const key = JSON.stringify(filter);
  const [wanted, setWanted] = useState({ key, pages: 1 });
  const [loaded, setLoaded] = useState(NOTHING);
  const pages = wanted.key === key ? wanted.pages : 1;

  useEffect(() => {
    if (!isConnected) return;
    let isLatest = true;
    attempt(load(JSON.parse(key) as Filter | null, pages).then((result) => isLatest && setLoaded({ ...result, key })));
    return () => {
      isLatest = false;
    };
  }, [key, pages, version, isConnected]);

  return {
    items: loaded.items,
    inArchive: loaded.inArchive,
    isCurrent: loaded.key === key,
    loadMore: loaded.hasMore ? () => setWanted({ key, pages: pages + 1 }) : undefined,
  };
}

async function load(filter: Filter | null, pages: number): Promise<Loaded> {
  if (!filter) return NOTHING;
  // A session that moves between two pages is on both.
  const items = new Map<string, SessionSummary>();
  let cursor: string | null | undefined;
  let inArchive = 0;
  for (let page = 0; page < pages && cursor !== null; page++) {
    const result = await host.request("session/list", { ...filter, cursor });
    for (const item of result.items) items.set(item.sessionId, item);
    cursor = result.nextCursor;
    inArchive = result.inArchive ?? 0;
  }
  return { items: [...items.values()], inArchive, hasMore: cursor !== null };
}
