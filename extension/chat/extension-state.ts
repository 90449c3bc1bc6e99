import * as vscode from "vscode";
import { isKind, messageOf } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import type { FollowedSession } from "../sessions/followed-session";
import { projectFolder, setContext, wantsWorktree, workspace } from "../workspace";
import type { ChatDependencies } from "./actions";
import type { ExtensionState } from "./messages";
import { currentSelection } from "./selection";

/** Tells the chat about the server, the settings and the editor, as they change. */
export class ExtensionStateFeed extends DisposableStore {
  private isUnreachable = false;
  private sentChanges = "";

  constructor(
    private readonly dependencies: ChatDependencies,
    private readonly session: FollowedSession,
    private readonly send: (changes: Partial<ExtensionState>) => void,
  ) {
    super();
    this.own(
      dependencies.server.onDidChangeStatus(() => this.sendAll()),
      dependencies.setup.onDidChange(() => this.sendSettings()),
      session.onDidUpdate((update) => {
        const type = update?.type === "event" && update.event.type;
        // A slash command may have changed the settings, and a turn that ends suggests that they can be loaded again.
        if (type === "command.finished" || (type === "turn.ended" && this.isUnreachable)) void this.sendSettings();
      }),
      dependencies.changes.onDidChange(() => this.sendChanges()),
      dependencies.needs.onDidChange(() => this.sendLists()),
      dependencies.sessions.onDidChange(() => this.sendLists()),
      dependencies.rewind.onDidChange(() => this.sendLists()),
      vscode.workspace.onDidChangeConfiguration(() => this.sendEditor()),
      vscode.window.onDidChangeActiveTextEditor(() => this.sendEditor()),
      vscode.window.onDidChangeTextEditorSelection(() => this.sendEditor()),
    );
  }

  async sendAll(): Promise<void> {
    this.send({ server: this.dependencies.server.status });
    this.sendEditor();
    this.sendLists();
    this.sentChanges = "";
    this.sendChanges();
    await this.sendSettings();
  }

  async sendSettings(): Promise<void> {
    const { server } = this.dependencies;
    if (server.status.kind !== "connected") return;
    const isLatest = this.beginLoad();
    try {
      const models = await server.request("model/list", {});
      const { options: defaults, ...others } = await server.request("session/defaults", workspace());
      const { buddy } = await server.request("buddy/get", {});
      if (!isLatest()) return;
      setContext({ hasModel: models.ready });
      this.isUnreachable = false;
      this.send({ models, defaults, buddy, ...others, isUnreachable: false });
    } catch (error) {
      if (!isLatest()) return;
      this.isUnreachable = !isKind(error, "invalidSettings");
      this.send({ warnings: [messageOf(error)], isUnreachable: this.isUnreachable });
    }
  }

  private sendLists(): void {
    const { needs, sessions, rewind } = this.dependencies;
    this.send({
      folder: projectFolder(),
      needs: needs.items,
      sessionsVersion: sessions.version,
      rewind: rewind.requestOf(this.session),
    });
  }

  private sendEditor(): void {
    this.send({ selection: currentSelection(), autoWorktree: projectFolder() ? wantsWorktree() : null });
  }

  /** The list may be long, and every session's changes are announced here, so it is sent only if it differs. */
  private sendChanges(): void {
    const changes = this.dependencies.changes.panelOf(this.session);
    const sent = JSON.stringify(changes);
    if (sent !== this.sentChanges) this.send({ changes });
    this.sentChanges = sent;
  }
}
