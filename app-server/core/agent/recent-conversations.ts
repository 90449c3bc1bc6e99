import type { SessionState } from "../../../shared/protocol/session";
import type { Store } from "../../platform/store/store";
import { readPath } from "../sessions/read-path";
import { Conversation } from "./conversation";

const KEPT = 8;

/** The conversations that were last worked on, so that a reply or an approval does not fold a long log again. */
export class RecentConversations {
  private readonly kept = new Map<string, Conversation>();

  constructor(private readonly store: Store) {}

  /** Up to `state`. It is the caller's alone until it is put back. */
  async take(state: SessionState): Promise<Conversation> {
    const kept = this.kept.get(state.sessionId);
    this.kept.delete(state.sessionId);
    const since =
      kept && kept.seq < state.seq ? await this.store.eventsAfter(state.sessionId, kept.seq, state.seq - kept.seq) : [];
    // A rewind breaks the chain, and so does a new session under the old id.
    const goesOn =
      since.length && since.every(({ parentId }, at) => parentId === (since[at - 1]?.id ?? kept?.lastEventId));
    const conversation = kept && goesOn ? kept : new Conversation();
    for (const event of conversation === kept ? since : await readPath(this.store, state, state.seq))
      conversation.add(event);
    return conversation;
  }

  putBack(sessionId: string, conversation: Conversation): void {
    this.kept.set(sessionId, conversation);
    for (const oldest of [...this.kept.keys()].slice(0, -KEPT)) this.kept.delete(oldest);
  }
}
