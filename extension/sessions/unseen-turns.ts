import * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { ROUTER_ID } from "../../shared/features/router/ids";
import type { SessionSummary } from "../../shared/protocol/session";
import type { SessionKind } from "../../shared/protocol/session-kind";
import { isActive } from "../../shared/state/status";
import { DisposableStore } from "../disposable-store";
import { uriInWorkspace } from "../editor/paths";
import type { Server } from "../server/server";

/** The kinds of session that a user waits for. Any other reports to one of these, or works in the background. */
const KINDS: SessionKind[] = ["chat", "worker", "router", "assistant", "manager"];

interface Chats {
  hasFocus: boolean;
  isShowing(sessionId: string): boolean;
  onDidChangeVisible: vscode.Event<void>;
}

/** The chats whose turn has ended while the user was not looking. A worker's end counts for the Router's conversation. */
export class UnseenTurns extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  private readonly ended = this.emitter<SessionSummary>();
  /** Fires with the session whose end has added an id, so it fires once for any number of workers. */
  readonly onDidEnd = this.ended.event;

  private readonly unseen = new Set<string>();
  private readonly running = new Set<string>();
  /** The running sessions that this window has shown, which may belong to another project. */
  private readonly shown = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
    private readonly board: { isShowing(): boolean },
  ) {
    super();
    this.own(
      // A failure means that the server has gone, and the next connection starts again.
      server.onDidConnect((client) => this.watch(client).catch(() => undefined)),
      server.onDidSwitch(() => {
        this.running.clear();
        this.forget([...this.unseen]);
      }),
      chats.onDidChangeVisible(() => this.forgetSeen()),
      vscode.window.onDidChangeWindowState(() => this.forgetSeen()),
      vscode.window.tabGroups.onDidChangeTabs(() => this.forgetSeen()),
    );
  }

  get ids(): ReadonlySet<string> {
    return this.unseen;
  }

  private async watch(client: Client): Promise<void> {
    client.on("session/deleted", ({ sessionId }) => this.forget([sessionId]));
    client.on("session/changed", ({ session }) => void this.follow(session).catch(() => undefined));
    const { items } = await client.request("session/list", { kinds: KINDS, statuses: ["running", "waiting"] });
    for (const { sessionId } of items) this.running.add(sessionId);
  }

  private async follow(session: SessionSummary): Promise<void> {
    const { sessionId, kind, status, project, cwd, archived } = session;
    if (!KINDS.includes(kind)) return;
    if (archived) this.forget([sessionId]);
    if (this.chats.isShowing(sessionId)) this.shown.add(sessionId);
    if (isActive(status)) return void this.running.add(sessionId);

    const wasShown = this.shown.delete(sessionId);
    const isOfWindow = wasShown || [project, cwd].some((path) => uriInWorkspace(path));
    if (!this.running.delete(sessionId) || !isOfWindow || archived || this.isSeen(sessionId)) return;
    const { state } = await this.server.request("session/get", { sessionId });
    // Whoever has stopped a turn, or has run it from a script, knows of its end.
    if (state.lastTurnStatus === "cancelled" || state.isHeadless) return;
    const id = kind === "worker" ? ROUTER_ID : sessionId;
    if (this.unseen.has(id) || this.isSeen(id)) return;
    this.unseen.add(id);
    this.changed.fire();
    this.ended.fire(session);
  }

  private isSeen(sessionId: string): boolean {
    const isOnBoard = sessionId === ROUTER_ID && this.board.isShowing();
    // In a browser the window may count as unfocused while one of its webviews has the keyboard.
    const isPresent = vscode.window.state.focused || this.chats.hasFocus;
    return isPresent && (isOnBoard || this.chats.isShowing(sessionId));
  }

  private forgetSeen(): void {
    for (const sessionId of this.running) if (this.chats.isShowing(sessionId)) this.shown.add(sessionId);
    this.forget([...this.unseen].filter((sessionId) => this.isSeen(sessionId)));
  }

  private forget(sessionIds: string[]): void {
    if (sessionIds.filter((sessionId) => this.unseen.delete(sessionId)).length) this.changed.fire();
  }
}
