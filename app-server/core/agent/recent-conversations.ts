import type { SessionState } from "../../../shared/protocol/session";
import { build } from "../../platform/installation";
import { serverLog } from "../../platform/server-log";
import { foldKeyOf, type Store } from "../../platform/store/store";
import { readPath } from "../sessions/read-path";
import { Conversation } from "./conversation";

const KEPT = 8;
/** Fewer events than this are folded in a few milliseconds. */
const SAVE_EVERY_EVENTS = 1000;

/** Only a cache. Any other build reads the log instead, so that a `Conversation` is free to change its form. */
interface SavedFold {
  builtAt: number;
  base64: string;
}

/** The conversations that were last worked on, and the long ones, so that a reply or an approval does not fold a long log again. */
export class RecentConversations {
  private readonly kept = new Map<string, Conversation>();
  private readonly savedAt = new WeakMap<Conversation, number>();

  constructor(private readonly store: Store) {}

  /** Up to `state`. It is the caller's alone until it is put back. */
  async take(state: SessionState): Promise<Conversation> {
    const kept = this.kept.get(state.sessionId);
    this.kept.delete(state.sessionId);
    return kept && (await this.catchUp(kept, state)) ? kept : this.read(state);
  }

  /** A copy to look at, which need not be put back. */
  async read(state: SessionState): Promise<Conversation> {
    const saved = state.seq >= SAVE_EVERY_EVENTS && (await this.load(state.sessionId).catch(note));
    if (saved && (await this.catchUp(saved, state))) return saved;
    const fresh = new Conversation();
    for (const event of await readPath(this.store, state, state.seq)) fresh.add(event);
    return fresh;
  }

  async putBack(sessionId: string, conversation: Conversation): Promise<void> {
    if (conversation.seq - (this.savedAt.get(conversation) ?? 0) >= SAVE_EVERY_EVENTS)
      await this.save(sessionId, conversation).catch(note);
    this.kept.set(sessionId, conversation);
    for (const oldest of [...this.kept.keys()].slice(0, -KEPT)) this.kept.delete(oldest);
  }

  /** False if the session does not go on from there: it was rewound further, or is a new one under the old id. */
  private async catchUp(conversation: Conversation, state: SessionState): Promise<boolean> {
    const since = await readPath(this.store, state, state.seq, Infinity, conversation.seq);
    if (!since[0] || since[0].parentId !== conversation.lastEventId) return false;
    for (const event of since) conversation.add(event);
    return true;
  }

  private async save(sessionId: string, conversation: Conversation): Promise<void> {
    this.savedAt.set(conversation, conversation.seq);
    const { serialize } = await import("node:v8");
    const saved: SavedFold = { builtAt: build.builtAt, base64: serialize(conversation).toString("base64") };
    await this.store.write(async (store) => {
      if (await store.session(sessionId)) await store.documents.put(foldKeyOf(sessionId), saved);
    });
  }

  private async load(sessionId: string): Promise<Conversation | undefined> {
    const saved = await this.store.documents.get<SavedFold>(foldKeyOf(sessionId));
    if (saved?.builtAt !== build.builtAt) return undefined;
    const { deserialize } = await import("node:v8");
    const conversation = Conversation.revive(deserialize(Buffer.from(saved.base64, "base64")) as Conversation);
    this.savedAt.set(conversation, conversation.seq);
    return conversation;
  }
}

function note(error: unknown): undefined {
  serverLog("A conversation's saved fold is of no use, so its log will be read", error);
}
