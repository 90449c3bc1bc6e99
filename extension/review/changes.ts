import type * as vscode from "vscode";
import type { SessionUpdate } from "../../shared/client/follow";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { FollowedSession } from "../sessions/followed-session";
import { setContext } from "../workspace";
import type { ChangedFile } from "../../shared/features/review/protocol";
import { changedFileAt, type Side } from "./diff-uris";
import { withoutHunks, type ChangesPanel, type MessageForm } from "./panel";
import { SessionChanges, type ChangeSet } from "./session-changes";

/** One side of a file that a session has changed. */
export interface Match {
  changes: ChangeSet;
  file: ChangedFile;
  side: Side;
}

/** The changes that wait for review in the sessions that this window has open. */
export class Changes extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  private readonly updated = this.emitter<{ session: FollowedSession; update: SessionUpdate | null }>();
  /** Fires for each of the sessions, except while text streams. */
  readonly onDidUpdateSession = this.updated.event;
  /** Whether the sidebar's chat has the keyboard, and whether a key has just been pressed there. */
  readonly chatFocus = this.emitter<{ hasFocus: boolean; isTyping: boolean }>();

  private readonly bySession = new Map<FollowedSession, SessionChanges>();
  private readonly forms = new Map<string, MessageForm>();

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.track();
    this.own(
      { dispose: () => this.bySession.forEach((changes) => changes.dispose()) },
      current.onDidChangeFollowed(() => this.track()),
      current.onDidUpdate((update) => {
        if (!update) this.announce();
      }),
    );
  }

  /** The changes of each session that has loaded them. The current session's come first. */
  get all(): ChangeSet[] {
    const sessions = new Set([this.current.active, ...this.bySession.keys()]);
    return [...sessions].flatMap((session) => this.bySession.get(session)?.latest ?? []);
  }

  latestOf(sessionId: string): ChangeSet | undefined {
    return this.all.find(({ session }) => session.sessionId === sessionId);
  }

  /** The changes of this session, or of the current one if a command has named none. */
  require(sessionId: string | undefined): SessionChanges {
    const session = sessionId ? this.current.find(sessionId) : this.current.active;
    if (session) return this.of(session);
    throw new Error(t("The chat that made these changes is not open."));
  }

  /** The changed files that this document shows. Sessions that work in place may have changed the same file. */
  at(uri: vscode.Uri): Match[] {
    return this.all.flatMap((changes) => {
      const match = changedFileAt(changes, uri);
      return match ? { changes, ...match } : [];
    });
  }

  of(session: FollowedSession): SessionChanges {
    let changes = this.bySession.get(session);
    if (!changes) {
      changes = new SessionChanges(this.server, session);
      changes.onDidChange(() => this.announce());
      session.onDidUpdate((update) => {
        if (update?.type !== "delta") this.updated.fire({ session, update });
      });
      this.bySession.set(session, changes);
    }
    return changes;
  }

  /** Null if the chat has nothing to show. */
  panelOf(followed: FollowedSession): ChangesPanel | null {
    const { latest, stopped, hasKept = false } = this.bySession.get(followed) ?? {};
    if (!latest) return null;
    const { session, files, isSince, problem, unattributed, checks, changedTests, commits, switched, hasRound } =
      latest;
    const form = this.forms.get(session.sessionId);
    if (!(files.length || isSince || problem || unattributed || hasKept || form)) return null;
    const notes = { problem, checks, changedTests, commits, switched };
    return {
      sessionId: session.sessionId,
      isInPlace: !session.worktree,
      files: files.map(withoutHunks),
      conflicts: stopped?.files ?? [],
      unattributed,
      isSince,
      hasRound,
      hasKept,
      form,
      ...notes,
    };
  }

  showForm(sessionId: string, form: MessageForm | undefined): void {
    if (form) this.forms.set(sessionId, form);
    else this.forms.delete(sessionId);
    this.changed.fire();
  }

  private track(): void {
    for (const session of this.current.followed) this.of(session);
    for (const [session, changes] of this.bySession) {
      if (this.current.followed.has(session)) continue;
      changes.dispose();
      this.bySession.delete(session);
      this.announce();
    }
  }

  private announce(): void {
    const latest = this.bySession.get(this.current.active)?.latest;
    setContext({
      hasChanges: Boolean(latest?.files.length),
      hasWorktree: Boolean(latest?.session.worktree),
      hasReviewRound: Boolean(latest?.hasRound),
    });
    this.changed.fire();
  }
}
