// Builds a dream's prompt from the project's memories, proposals and recent sessions.

import type { Memory } from "../../../../shared/features/memory/protocol";
import type { SessionState } from "../../../../shared/protocol/session";
import { isOnPath, pathTo } from "../../../../shared/state/path";
import { tagged } from "../../../../shared/state/tagged";
import { textOfParts } from "../../../../shared/state/wording";
import { truncateMiddle } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import { withoutSecrets } from "../../../platform/secrets/masker";
import type { Store } from "../../../platform/store/store";

const MAX_SESSIONS = 20;
const MAX_MESSAGES = 40;
const MAX_PROPOSALS = 50;
const CHARACTERS = { session: 4000, message: 800, memories: 40_000 };

/** `sessions` are ordered latest first. `ranked` returns the memories, with the best matches for a text first. */
export async function dreamInputOf(
  { store }: Services,
  project: string,
  sessions: SessionState[],
  ranked: (text: string) => Promise<Memory[]>,
): Promise<string> {
  const excerpts = await Promise.all(sessions.slice(0, MAX_SESSIONS).map((session) => excerptOf(store, session)));
  let room = CHARACTERS.memories;
  const memories: Memory[] = [];
  for (const memory of await ranked(sessions.map(({ title }) => title).join("\n"))) {
    room -= memory.content.length;
    if (room > 0) memories.push(memory);
  }
  const known = (await store.proposals.find({ project, statuses: ["pending", "rejected"] })).slice(0, MAX_PROPOSALS);
  const parts = [
    ...memories.map(({ name, content }) => tagged("memory", { name }, content)),
    ...known.map(({ proposal: { status, title } }) => tagged("proposal", { status }, title)),
    ...excerpts,
  ];
  return withoutSecrets(parts.join("\n\n")) || "There are no memories and no sessions.";
}

/** The user's messages and the agent's final replies, without tool calls or their results. */
async function excerptOf(store: Store, state: SessionState): Promise<string> {
  const { sessionId: id, title, activeAt } = state;
  const path = pathTo(state, state.seq);
  const events = [
    ...(await store.latestOfType(id, "message.delivered", MAX_MESSAGES)),
    ...(await store.latestOfType(id, "model.replied", MAX_MESSAGES)),
  ];
  const lines = events
    .filter((event) => isOnPath(path, event))
    .sort((a, b) => a.seq - b.seq)
    .flatMap((event) => {
      if (event.type === "model.replied")
        return event.parts.some(({ type }) => type === "toolCall") ? [] : `Agent: ${textOfParts(event.parts)}`;
      return event.message.source === "user" && !event.message.command ? `User: ${event.message.text}` : [];
    });
  const text = truncateMiddle(
    lines.map((line) => truncateMiddle(withoutSecrets(line), CHARACTERS.message)).join("\n"),
    CHARACTERS.session,
  );
  return tagged("session", { id, title, date: new Date(activeAt).toDateString() }, text);
}
