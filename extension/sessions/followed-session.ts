import * as vscode from "vscode";
import type { Unsubscribe } from "../../shared/client/client";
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
import { projectFolder, wantsWorktree, workspace } from "../workspace";

/** Where a chat keeps the id of its session. */
export interface SessionSlot {
  get(): string | undefined;
  set(sessionId: string | undefined): void;
}

/** The session of one chat, kept up to date. A new chat has no session until its first message creates one. */
export class FollowedSession extends DisposableStore {
  state: SessionState | undefined;
  private readonly updated = this.emitter<SessionUpdate | null>();
  /** Fires with null when the chat has become a new one. */
  readonly onDidUpdate = this.updated.event;

  private readonly mutex = new KeyedMutex();
  private unsubscribe: Unsubscribe | undefined;
  private isDisposed = false;

  constructor(
    private readonly server: Server,
    private readonly slot: SessionSlot,
    /** Brings forward another chat that has the session open, and returns whether there is one. */
    private readonly revealElsewhere: (sessionId: string) => boolean,
  ) {
    super();
    this.own(
      server.onDidSwitch(() => {
        this.state = undefined;
        this.updated.fire(null);
      }),
      server.onDidConnect(() => this.resubscribe()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.followFolders().catch(reportError)),
    );
  }

  get id(): string | undefined {
    return this.isDisposed ? undefined : this.slot.get();
  }

  override dispose(): void {
    this.isDisposed = true;
    super.dispose();
    void this.resubscribe();
  }

  /** Returns the session for a command that needs one, and throws if none is open. */
  async require(): Promise<SessionState> {
    await this.server.client();
    if (!this.state) await this.resubscribe();
    if (this.state) return this.state;
    throw new Error(t("No session is open. Send Tiller a message, or pick one from the history."));
  }

  /** A connection has one subscription to a session, so a session that another chat has open stays there. */
  async show(sessionId: string | undefined): Promise<void> {
    if (sessionId && this.revealElsewhere(sessionId)) return;
    this.slot.set(sessionId);
    this.state = undefined;
    await this.resubscribe();
  }

  /** Returns false if the user cancelled. `options` apply only to a new session. */
  async send(
    text: string,
    attachments: Attachment[],
    { options = {}, readsMentions }: { options?: Params<"session/create">; readsMentions?: boolean } = {},
  ): Promise<boolean> {
    const rootId = this.state?.lineage?.rootId;
    if (rootId) await this.show(rootId);
    const sessionId = rootId ?? this.id ?? (await this.create(options));
    const cwd = sessionId === ROUTER_ID ? projectFolder() : undefined;
    if (sessionId) await this.server.request("turn/steer", { sessionId, text, attachments, cwd, readsMentions });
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
    const { id, server } = this;
    if (!id) this.updated.fire(null);
    if (!id || !server.isConnected) return undefined;
    try {
      return await followSession(await server.client(), id, (update) => {
        if (id === this.id) this.receive(update);
      });
    } catch (error) {
      if (isKind(error, "notFound")) void this.show(undefined);
      else if (server.isConnected) reportError(error);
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
