import type { SessionState } from "../../../shared/protocol/session";
import { build } from "../../platform/installation";
import { serverLog } from "../../platform/server-log";
import { foldKeyOf, type Store } from "../../platform/store/store";
import { readPath } from "../sessions/read-path";
import { Conversation } from "./conversation";

const MAX_IN_MEMORY = 8;
/** Fewer events than this are folded in a few milliseconds. */
const SAVE_EVERY_EVENTS = 1000;

/**
 * A serialised `Conversation`. It is only a cache that other builds ignore, so the class is free to change its fields.
 */
interface SavedFold {
  builtAt: number;
  base64: string;
}

/**
 * Caches recent conversations in memory and long ones in the store, so that a reply or an approval does not fold a long
 * log again.
 */
export class RecentConversations {
  private readonly kept = new Map<string, Conversation>();
  private readonly savedAt = new WeakMap<Conversation, number>();

  constructor(private readonly store: Store) {}

  /** Returns the conversation as of `state`. The caller owns it until it calls `putBack`. */
  async take(state: SessionState): Promise<Conversation> {
    const kept = this.kept.get(state.sessionId);
    this.kept.delete(state.sessionId);
    return kept && (await this.catchUp(kept, state)) ? kept : this.read(state);
  }

  /** Returns a separate copy, which need not be put back. */
  async read(state: SessionState): Promise<Conversation> {
    const saved = state.seq >= SAVE_EVERY_EVENTS && (await this.load(state.sessionId).catch(logCacheError));
    if (saved && (await this.catchUp(saved, state))) return saved;
    const fresh = new Conversation();
    for (const event of await readPath(this.store, state, state.seq)) fresh.add(event);
    return fresh;
  }

  async putBack(sessionId: string, conversation: Conversation): Promise<void> {
    if (conversation.seq - (this.savedAt.get(conversation) ?? 0) >= SAVE_EVERY_EVENTS)
      await this.save(sessionId, conversation).catch(logCacheError);
    this.kept.set(sessionId, conversation);
    for (const oldest of [...this.kept.keys()].slice(0, -MAX_IN_MEMORY)) this.kept.delete(oldest);
  }

  /**
   * Adds the newer events. Returns false if they do not follow on, because the session was rewound or its id was
   * reused.
   */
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

function logCacheError(error: unknown): undefined {
  serverLog("Cannot use a conversation's cached fold, so its log will be read", error);
}
