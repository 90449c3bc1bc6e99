// Tells Tiller's own changes from everyone else's, by what sessions have logged. That covers other processes too.

import type { SessionEvent } from "../../../../../../shared/protocol/events";
import type { SessionState } from "../../../../../../shared/protocol/session";
import { foldersOf, ownerOf } from "../../../../../../shared/state/session";
import type { Services } from "../../../../../core/services";
import { within } from "../../../../../platform/environment/paths";
import { imageIdOf } from "../../../../../platform/store/file-images";

/** The watcher may report a change as much as this long after it happened. */
const KEEP_MS = 60_000;

type FileEvent = SessionEvent<"files.watching" | "files.changed" | "write.started">;

/** The time during which a tool call that may write files was running. */
interface Span {
  sessionId: string;
  folders: string[];
  from: number;
  /** Undefined while the call runs. */
  to?: number;
  /** Files that the call is known not to have written, because the user saved them in the meantime. */
  excepted: string[];
}

export class ChangeAuthors {
  /** By path: the id of the content that a session last wrote, or null if the session deleted the file. */
  private readonly written = new Map<string, string | null>();
  private readonly spans = new Map<string, Span>();
  /** The last event that has been read, by session. */
  private readonly readSeqs = new Map<string, number>();
  private readonly startedAt = Date.now();

  /** `revision` is the store's revision when watching began. */
  constructor(
    private readonly services: Services,
    private revision: number,
    private readonly isWatched: (path: string) => boolean,
  ) {}

  /**
   * Reads what has been logged since the last call. The caller promises not to ask about a change from before `oldest`.
   */
  async catchUp(oldest: number): Promise<void> {
    const { store } = this.services;
    const askedAt = Date.now();
    // The running sessions are read first, so that any session missing from them has already logged all that it did.
    const working = new Set((await store.sessions({ leased: true })).map(({ state }) => ownerOf(state)));
    const changed = await store.sessions({ afterRevision: this.revision });
    const atWork = await Promise.all([...working].map((sessionId) => store.session(sessionId)));
    const records: [SessionState, FileEvent][] = [];
    for (const { state } of [...changed, ...atWork.flatMap((session) => session ?? [])]) {
      const { sessionId } = state;
      const types = ["files.watching", "files.changed", "write.started"] satisfies FileEvent["type"][];
      for (const event of await store.eventsOfType(sessionId, types, this.readSeqs.get(sessionId))) {
        records.push([state, event]);
        this.readSeqs.set(sessionId, event.seq);
      }
    }
    for (const { revision } of changed) this.revision = Math.max(this.revision, revision);
    for (const [state, event] of records.sort(([, a], [, b]) => a.at - b.at)) this.note(state, event);

    // Drops old spans, and those of calls that a crash cut short, which never log an end. A call that began after
    // `askedAt` is not taken for one of those.
    for (const [key, { sessionId, from, to }] of this.spans)
      if (to ? to < oldest - KEEP_MS : from < askedAt && !working.has(sessionId)) this.spans.delete(key);
  }

  /**
   * Who made the file's last change, which happened between the two times. The answer is `unknown` until any command
   * that was running then has ended.
   */
  async of(path: string, earliest: number, latest: number): Promise<"tiller" | "other" | "unknown"> {
    if (this.written.has(path)) {
      const file = await this.services.environment.readFile({ path }).catch(() => undefined);
      if (this.written.get(path) === (file && imageIdOf(file.bytes))) return "tiller";
      this.written.delete(path);
    }
    // A command's record omits files that it rewrote unchanged, and is empty if snapshots are off. Comparing times
    // covers both cases.
    const spans = [...this.spans.values()].filter(
      ({ folders, from, to = Infinity }) =>
        from <= latest && earliest <= to && folders.some((folder) => within(folder, path)),
    );
    if (spans.some(({ to }) => to === undefined)) return "unknown";
    return spans.length && !spans.some(({ excepted }) => excepted.includes(path)) ? "tiller" : "other";
  }

  private note(state: SessionState, event: FileEvent): void {
    const { sessionId } = state;
    const key = `${sessionId} ${"callId" in event ? event.callId : ""}`;
    if (event.type === "files.watching") {
      // The user goes on working while a command runs in the background, so its time says nothing of who wrote a file.
      if (!event.isInBackground)
        this.spans.set(key, { sessionId, folders: foldersOf(state), from: event.at, excepted: [] });
      return;
    }
    const span = this.spans.get(key);
    if (span && event.type === "files.changed" && event.origin === "observed") {
      span.to ??= event.at;
      span.excepted.push(...event.uncovered.map(({ subject }) => subject));
    }
    if (event.at < this.startedAt) return;
    for (const { path, after } of event.changes) if (this.isWatched(path)) this.written.set(path, after && after.id);
  }
}
