import * as vscode from "vscode";
import type { Client, Unsubscribe } from "../../shared/client/client";
import { followSession, type SessionUpdate } from "../../shared/client/follow";
import { ROUTER_ID } from "../../shared/features/router/ids";
import { isKind, TillerError } from "../../shared/protocol/errors";
import type { Params } from "../../shared/protocol/methods";
import type { SessionState } from "../../shared/protocol/session";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { reduce, rootOf } from "../../shared/state/session";
import { isCoordinator } from "../../shared/state/view";
import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { confirm, reportError, whileBusy } from "../notify";
import type { Server } from "../server/server";
import { projectFolder, setContext, wantsWorktree, workspace } from "../workspace";

const STORED_ID = "currentSession";

/** The session that this window shows. A new chat has no session until its first message creates one. */
export class CurrentSession extends DisposableStore {
  state: SessionState | undefined;
  private readonly updated = this.emitter<SessionUpdate | null>();
  /** Fires with null when the window has switched to a new chat. */
  readonly onDidUpdate = this.updated.event;

  private client: Client | undefined;
  private readonly mutex = new KeyedMutex();
  private unsubscribe: Unsubscribe | undefined;

  constructor(
    private readonly server: Server,
    private readonly workspaceState: vscode.Memento,
  ) {
    super();
    this.own(
      server.onDidSwitch(() => {
        this.client = undefined;
        this.state = undefined;
        this.updated.fire(null);
      }),
      server.onDidConnect((client) => {
        this.client = client;
        client.on("session/fault", ({ error }) => reportError(error.message));
        client.on("session/deleted", ({ sessionId }) => {
          if (sessionId === this.id) void this.show(undefined);
        });
        void this.resubscribe();
      }),
      this.onDidUpdate((update) => {
        if (!update || update.type === "snapshot")
          setContext({
            hasSession: Boolean(this.state),
            isCoordinator: Boolean(this.state && isCoordinator(this.state)),
          });
      }),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.followFolders().catch(reportError)),
    );
  }

  get id(): string | undefined {
    return this.workspaceState.get(this.storageKey);
  }

  /** Each machine on a team server has its own sessions, so each has its own key. */
  private get storageKey(): string {
    const { teamServer } = this.server.endpoint;
    return teamServer ? `${STORED_ID} ${teamServer.url}` : STORED_ID;
  }

  /** Returns the session for a command that needs one, and throws if none is open. */
  async require(): Promise<SessionState> {
    await this.server.client();
    if (!this.state) await this.resubscribe();
    if (this.state) return this.state;
    throw new Error(t("No session is open. Send Tiller a message, or pick one under Sessions."));
  }

  /** Returns the session id of a tree's row, or the current session's id if the command came from elsewhere. */
  async idOrCurrent(row: { sessionId?: string } | undefined): Promise<string> {
    return row?.sessionId ?? (await this.require()).sessionId;
  }

  async show(sessionId: string | undefined): Promise<void> {
    void this.workspaceState.update(this.storageKey, sessionId);
    this.state = undefined;
    await this.resubscribe();
  }

  /** Returns false if the user cancelled. `options` apply only to a new session. */
  async send(text: string, attachments: Attachment[], options: Params<"session/create"> = {}): Promise<boolean> {
    if (this.state?.lineage) await this.show(this.state.lineage.rootId);
    const sessionId = this.id ?? (await this.create(options));
    const cwd = sessionId === ROUTER_ID ? projectFolder() : undefined;
    if (sessionId) await this.server.request("turn/steer", { sessionId, text, attachments, cwd });
    return Boolean(sessionId);
  }

  private async followFolders(): Promise<void> {
    if (this.state && !isCoordinator(this.state))
      await this.server.request("session/update", { sessionId: rootOf(this.state), roots: workspace().roots });
  }

  private async create(options: Params<"session/create">): Promise<string | undefined> {
    const create = async (autoWorktree: boolean): Promise<string> => {
      const { sessionId } = await whileBusy(
        this.server.request("session/create", {
          interactive: true,
          ...options,
          ...workspace(),
          autoWorktree,
          inActivePath: true,
        }),
      );
      await this.show(sessionId);
      return sessionId;
    };
    try {
      if (wantsWorktree() && !vscode.workspace.isTrusted) {
        throw new TillerError(
          "notGitRepository",
          t("Creating a worktree runs the repository's git hooks, and this window is in Restricted Mode."),
        );
      }
      return await create(wantsWorktree());
    } catch (error) {
      if (!isKind(error, "notGitRepository")) throw error;
      const detail = `${error.message}\n\n${t("In place, the edits that you allow go straight into your files.")}`;
      return (await confirm(t("Tiller cannot make a worktree here."), detail, t("Work in Place")))
        ? create(false)
        : undefined;
    }
  }

  /**
   * Starts again from a snapshot. The old subscription ends before the new one begins, because both may be to one
   * session.
   */
  async resubscribe(): Promise<void> {
    await this.mutex.run("subscription", async () => {
      this.unsubscribe?.();
      this.unsubscribe = await this.subscribe();
    });
  }

  private async subscribe(): Promise<Unsubscribe | undefined> {
    const { id, client } = this;
    if (!id) this.updated.fire(null);
    if (!id || !client) return undefined;
    try {
      return await followSession(client, id, (update) => {
        if (id === this.id) this.receive(update);
      });
    } catch (error) {
      if (isKind(error, "notFound")) void this.show(undefined);
      else if (this.server.status.kind === "connected") reportError(error);
      return undefined;
    }
  }

  private receive(update: SessionUpdate): void {
    if (update.type === "snapshot") this.state = update.snapshot.state;
    if (update.type === "event") this.state &&= reduce(this.state, update.event);
    this.updated.fire(update);
    if (update.type !== "event") return;
    const { event } = update;
    if (event.type === "conversation.rewound") void this.resubscribe();
    if (event.type === "command.finished" && event.opens) void this.show(event.opens);
  }
}
