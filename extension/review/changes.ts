import { DisposableStore } from "../disposable-store";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { FollowedSession } from "../sessions/followed-session";
import { setContext } from "../workspace";
import { SessionChanges, type ChangeSet } from "./session-changes";

/** The changes that wait for review in the sessions that this window has open. */
export class Changes extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  private readonly bySession = new Map<FollowedSession, SessionChanges>();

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

  /** The changes of the current session. */
  get latest(): ChangeSet | undefined {
    return this.of(this.current.active).latest;
  }

  /** Loads the current session's changes. Throws if no session is open, or if they cannot be loaded. */
  read(isSince?: boolean): Promise<ChangeSet> {
    return this.of(this.current.active).read(isSince);
  }

  of(session: FollowedSession): SessionChanges {
    let changes = this.bySession.get(session);
    if (!changes) {
      changes = new SessionChanges(this.server, session);
      changes.onDidChange(() => this.announce());
      this.bySession.set(session, changes);
    }
    return changes;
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
    const { latest } = this;
    setContext({
      hasChanges: Boolean(latest && (latest.files.length || latest.unattributed || latest.problem || latest.isSince)),
      hasWorktree: Boolean(latest?.session.worktree),
      reviewScope: reviewScopeOf(latest),
    });
    this.changed.fire();
  }
}

/** Tells the menus whether they can offer to switch between all changes and those since the last comments. */
function reviewScopeOf(changes: ChangeSet | undefined): string {
  if (changes?.isSince) return "since";
  return changes?.hasRound ? "allOfRounds" : "all";
}
