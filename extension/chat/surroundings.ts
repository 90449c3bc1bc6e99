import * as vscode from "vscode";
import { isKind, messageOf } from "../../shared/protocol/errors";
import { totalsOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { projectFolder, setContext, wantsWorktree, workspace } from "../workspace";
import type { ChatParts } from "./actions";
import type { Surroundings } from "./messages";
import { currentSelection } from "./selection";

/** Tells the chat about the server, the settings and the editor, as they change. */
export class SurroundingsFeed extends DisposableStore {
  private isOutOfReach = false;

  constructor(
    private readonly parts: ChatParts,
    private readonly send: (changes: Partial<Surroundings>) => void,
  ) {
    super();
    this.own(
      parts.server.onDidChangeStatus(() => this.sendAll()),
      parts.setup.onDidChange(() => this.sendSettings()),
      parts.current.onDidUpdate((update) => {
        const type = update?.type === "event" && update.event.type;
        return (type === "command.finished" || (type === "turn.ended" && this.isOutOfReach)) && this.sendSettings();
      }),
      parts.changes.onDidChange(() => this.sendChanges()),
      vscode.workspace.onDidChangeConfiguration(() => this.sendEditor()),
      vscode.window.onDidChangeActiveTextEditor(() => this.sendEditor()),
      vscode.window.onDidChangeTextEditorSelection(() => this.sendEditor()),
    );
  }

  async sendAll(): Promise<void> {
    this.send({ server: this.parts.server.status });
    this.sendEditor();
    this.sendChanges();
    await this.sendSettings();
  }

  async sendSettings(): Promise<void> {
    const { server } = this.parts;
    if (server.status.kind !== "connected") return;
    const isLatest = this.beginLoad();
    try {
      const models = await server.request("model/list", {});
      const { options: defaults, ...others } = await server.request("session/defaults", workspace());
      const { buddy } = await server.request("buddy/get", {});
      if (!isLatest()) return;
      setContext({ hasModel: models.ready });
      this.isOutOfReach = false;
      this.send({ models, defaults, buddy, ...others, isOutOfReach: false });
    } catch (error) {
      if (!isLatest()) return;
      this.isOutOfReach = !isKind(error, "invalidSettings");
      this.send({ warnings: [messageOf(error)], isOutOfReach: this.isOutOfReach });
    }
  }

  private sendEditor(): void {
    this.send({ selection: currentSelection(), autoWorktree: projectFolder() ? wantsWorktree() : null });
  }

  private sendChanges(): void {
    const { files = [], isSince = false } = this.parts.changes.latest ?? {};
    this.send({ changes: files.length || isSince ? { files: files.length, isSince, ...totalsOf(files) } : null });
  }
}
