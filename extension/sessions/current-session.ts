import type * as vscode from "vscode";
import type { SessionUpdate } from "../../shared/client/follow";
import type { SessionState } from "../../shared/protocol/session";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { isCoordinator } from "../../shared/state/view";
import { DisposableStore } from "../disposable-store";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import { setContext } from "../workspace";
import { FollowedSession, type SessionSlot } from "./followed-session";

const STORED_ID = "currentSession";

/** The sessions that this window has open. Commands act on the current one, whose chat the user was in last. */
export class CurrentSession extends DisposableStore {
  private readonly updated = this.emitter<SessionUpdate | null>();
  /** Fires with null when another chat has become the current one, or the current chat a new one. */
  readonly onDidUpdate = this.updated.event;
  private readonly followedChanged = this.emitter();
  readonly onDidChangeFollowed = this.followedChanged.event;
  private readonly wanted = this.emitter<FollowedSession>();
  /** Fires when the user has asked for a session that is already open, so that its chat comes forward. */
  readonly onDidWant = this.wanted.event;

  readonly followed = new Set<FollowedSession>();
  readonly sidebar: FollowedSession;
  active: FollowedSession;

  constructor(
    private readonly server: Server,
    workspaceState: vscode.Memento,
  ) {
    super();
    // Each machine on a team server has its own sessions, so each has its own key.
    const key = (): string => {
      const { teamServer } = server.endpoint;
      return teamServer ? `${STORED_ID} ${teamServer.url}` : STORED_ID;
    };
    this.sidebar = this.add({
      get: () => workspaceState.get(key()),
      set: (sessionId) => void workspaceState.update(key(), sessionId),
    });
    this.active = this.sidebar;
    this.own(
      { dispose: () => this.followed.forEach((session) => session.dispose()) },
      server.onDidConnect((client) => {
        client.on("session/fault", ({ error }) => reportError(error.message));
        client.on("session/deleted", ({ sessionId }) => void this.find(sessionId)?.show(undefined));
      }),
      this.onDidUpdate((update) => {
        if (!update || update.type === "snapshot")
          setContext({
            hasSession: Boolean(this.state),
            isCoordinator: Boolean(this.state && isCoordinator(this.state)),
            isSidebarCurrent: this.active === this.sidebar,
          });
      }),
    );
  }

  get id(): string | undefined {
    return this.active.id;
  }

  get state(): SessionState | undefined {
    return this.active.state;
  }

  require(): Promise<SessionState> {
    return this.active.require();
  }

  /** Returns the session id of a list's row, or the current session's id if the command came from elsewhere. */
  async idOrCurrent(row: { sessionId?: string } | undefined): Promise<string> {
    return row?.sessionId ?? (await this.require()).sessionId;
  }

  show(sessionId: string | undefined): Promise<void> {
    return this.active.show(sessionId);
  }

  /** Shows a session in the sidebar, unless a tab has it open. */
  showInSidebar(sessionId: string | undefined): Promise<void> {
    this.activate(this.sidebar);
    return this.show(sessionId);
  }

  send(text: string, attachments: Attachment[]): Promise<boolean> {
    return this.active.send(text, attachments);
  }

  find(sessionId: string): FollowedSession | undefined {
    return [...this.followed].find(({ id }) => id === sessionId);
  }

  /** Follows one more session, until `release`. It starts as a new chat if the session is already open. */
  follow(sessionId: string | undefined): FollowedSession {
    let id = sessionId && this.find(sessionId) ? undefined : sessionId;
    return this.add({ get: () => id, set: (next) => (id = next) });
  }

  release(session: FollowedSession): void {
    if (this.active === session) this.activate(this.sidebar);
    this.followed.delete(session);
    session.dispose();
    this.followedChanged.fire();
  }

  activate(session: FollowedSession): void {
    if (this.active === session) return;
    this.active = session;
    this.updated.fire(null);
  }

  private add(slot: SessionSlot): FollowedSession {
    const session: FollowedSession = new FollowedSession(this.server, slot, (sessionId) => {
      const other = this.find(sessionId);
      if (!other || other === session) return false;
      this.activate(other);
      this.wanted.fire(other);
      return true;
    });
    session.onDidUpdate((update) => {
      if (session === this.active) this.updated.fire(update);
    });
    this.followed.add(session);
    this.followedChanged.fire();
    return session;
  }
}
