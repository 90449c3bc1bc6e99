import type { Params, Result } from "../protocol/methods";
import type { SessionSummary } from "../protocol/session";
import type { Client } from "./client";

/** Every page of `session/list`. */
export async function listSessions(client: Client, filter: Params<"session/list">): Promise<SessionSummary[]> {
  const all = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page: Result<"session/list"> = await client.request("session/list", { ...filter, cursor, limit: 1000 });
    all.push(...page.items);
    cursor = page.nextCursor;
  }
  return all;
}

/** Returns the most recently active session, whichever sessions are pinned or running. */
export async function latestSession(
  client: Client,
  filter: Params<"session/list">,
): Promise<SessionSummary | undefined> {
  return (await listSessions(client, filter)).sort((a, b) => b.activeAt - a.activeAt)[0];
}
