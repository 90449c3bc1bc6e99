import { basename } from "node:path";
import * as vscode from "vscode";
import { describeRange } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { WORKTREE_SCHEME } from "../editor/paths";
import { t } from "../l10n";
import type { Commands } from "../notify";
import type { Changes } from "../review/changes";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { setContext, workspace } from "../workspace";
import { InlineEdit } from "./inline-edit";

const STORED = "inlineEdits";
const SAVE_MS = 500;

/** Changes selected code on request. The result is a session's change, so the review's buttons keep or undo it. */
export class InlineEdits extends DisposableStore {
  /** By the file's URI. */
  private readonly edits = new Map<string, InlineEdit>();
  /** The last request, until its edit is made. It is offered again after a failure, a stop or a dismissed box. */
  private unsent = "";

  private readonly saveSoon = this.throttled(SAVE_MS, () => this.save());

  readonly commands: Commands = {
    "tiller.inlineEdit": () => this.start(),
    "tiller.stopInlineEdit": () => this.inActiveEditor()?.stop(),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly changes: Changes,
    private readonly workspaceState: vscode.Memento,
  ) {
    super();
    const stored = workspaceState.get<Record<string, string>>(STORED, {});
    for (const [uri, sessionId] of Object.entries(stored))
      this.follow(vscode.Uri.parse(uri), sessionId, { isNew: false });
    if (this.edits.size) server.connect();
    this.own(
      changes.onDidChange(() => this.saveSoon()),
      { dispose: () => this.edits.forEach((edit) => edit.dispose()) },
      vscode.window.onDidChangeActiveTextEditor(() => this.updateContext()),
      // An edit has no chat of its own, so it moves to the sidebar when the user opens it.
      current.onDidWant((session) => {
        const { id } = session;
        const edit = [...this.edits.values()].find((one) => one.session === session);
        if (!edit) return;
        this.release(edit);
        void current.showInSidebar(id);
      }),
    );
  }

  private async start(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) throw new Error(t("Open a file, and select the code to change."));
    const { document } = editor;
    if (document.uri.scheme === WORKTREE_SCHEME)
      throw new Error(
        t("An inline edit works only in your own files. Select the code, and ask in this worktree's chat."),
      );
    if (document.uri.scheme !== "file")
      throw new Error(t("An inline edit needs a file of your own on the disk. Save this one first."));
    const text = await this.ask(`${basename(document.fileName)}:${describeRange(selectionIn(editor))}`);
    if (!text) return;
    // The selection is read again, because the user may have edited the file or selected more while the box was open.
    const request = { ...workspace(), path: document.uri.fsPath, selection: selectionIn(editor), text };
    const last = this.edits.get(document.uri.toString());
    if (last?.isFinished) this.release(last);
    const earlier = last?.isFinished ? undefined : last?.session.id;
    const model = this.current.state?.kind === "chat" ? (this.current.state.model ?? undefined) : undefined;
    const { sessionId } = await this.server.request("inlineEdit/start", { ...request, model, sessionId: earlier });
    if (!this.current.find(sessionId)) this.follow(document.uri, sessionId, { isNew: true });
  }

  private ask(place: string): Promise<string | undefined> {
    const box = vscode.window.createInputBox();
    box.title = t("Edit {0} with Tiller", place);
    box.placeholder = t("Say what to change");
    box.prompt = t("You can keep or undo the result in the file.");
    box.value = this.unsent;
    box.ignoreFocusOut = true;
    return new Promise<string | undefined>((resolve) => {
      box.onDidChangeValue((value) => (this.unsent = value));
      box.onDidAccept(() => box.value.trim() && resolve(box.value.trim()));
      box.onDidHide(() => resolve(undefined));
      box.show();
    }).finally(() => box.dispose());
  }

  private follow(file: vscode.Uri, sessionId: string, { isNew }: { isNew: boolean }): void {
    const session = this.current.follow(sessionId);
    const edit = new InlineEdit(this.server, session, this.changes.of(session), file, isNew);
    edit.onDidChange(() => this.updateContext());
    edit.onDidEdit(() => (this.unsent = ""));
    // The last one to finish is still followed, so that its change is under review again if the user takes a decision back.
    edit.onDidFinish(() => {
      for (const other of this.edits.values()) if (other !== edit && other.isFinished) this.release(other);
    });
    this.edits.set(file.toString(), edit);
    this.save();
    void session.resubscribe();
  }

  private release(edit: InlineEdit): void {
    this.edits.delete(edit.file.toString());
    edit.dispose();
    this.current.release(edit.session);
    this.save();
    this.updateContext();
  }

  private save(): void {
    const ids = [...this.edits].flatMap(([uri, { session, isFinished }]) =>
      session.id && !isFinished ? [[uri, session.id]] : [],
    );
    void this.workspaceState.update(STORED, Object.fromEntries(ids));
  }

  private inActiveEditor(): InlineEdit | undefined {
    return this.edits.get(vscode.window.activeTextEditor?.document.uri.toString() ?? "");
  }

  private updateContext(): void {
    setContext({ isEditingInline: Boolean(this.inActiveEditor()?.isWorking) });
  }
}

/** With nothing selected, this is the cursor's line. */
function selectionIn({ document, selection }: vscode.TextEditor): { startLine: number; endLine: number; text: string } {
  const { start, end } = selection.isEmpty ? document.lineAt(selection.active).range : selection;
  // A selection of whole lines ends at the start of the next one.
  const endLine = Math.max(start.line + 1, end.line + Number(end.character > 0));
  return { startLine: start.line + 1, endLine, text: document.getText(new vscode.Range(start, end)) };
}
