import * as vscode from "vscode";
import { revealHidden, startOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import type { Answer, Call } from "../page/messages";
import { answerTo, loadPage } from "../page/page";
import { chatActions, type ChatParts } from "./actions";
import type { News, Reading } from "./messages";

/** One editor tab for text that is only read. It is drawn by the chat's code, so Markdown is as safe as it is there. */
export class Reader extends DisposableStore {
  private panel: vscode.WebviewPanel | undefined;
  private read: () => Reading | undefined = () => undefined;
  private following: vscode.Disposable | undefined;

  constructor(
    private readonly root: vscode.Uri,
    private readonly parts: ChatParts,
  ) {
    super();
    this.own({ dispose: () => this.close() });
  }

  /** In place of what it showed. It calls `read` again after each `onDidChange`. */
  show(read: () => Reading | undefined, onDidChange?: vscode.Event<void>): void {
    this.following?.dispose();
    [this.read, this.following] = [read, onDidChange?.(() => this.fill())];
    (this.panel ??= this.open()).reveal();
    this.fill();
  }

  close(): void {
    this.panel?.dispose();
  }

  private open(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel("tiller.reader", "", vscode.ViewColumn.Active, {
      enableFindWidget: true,
    });
    const actions = {
      ...chatActions(this.parts),
      ready: async () => this.fill(),
      press: (label: string) => this.press(label),
    };
    loadPage(panel.webview, this.root, "reader");
    panel.webview.onDidReceiveMessage(async (call: Call<typeof actions>) => this.post(await answerTo(call, actions)));
    panel.onDidDispose(() => {
      this.following?.dispose();
      this.panel = undefined;
    });
    return panel;
  }

  private async press(label: string): Promise<void> {
    const buttons = this.read()?.sections.flatMap(({ buttons = [] }) => buttons);
    const button = buttons?.find((one) => one.label === label);
    if (button) await vscode.commands.executeCommand(button.command, button.argument);
  }

  private fill(): void {
    const reading = this.read();
    if (!reading || !this.panel) return;
    this.panel.title = revealHidden(startOf(reading.title));
    this.post({ type: "reading", reading });
  }

  private post(message: News | Answer): void {
    void this.panel?.webview.postMessage(message);
  }
}
