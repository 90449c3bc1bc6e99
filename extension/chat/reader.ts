import * as vscode from "vscode";
import { revealHidden, startOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import type { WebviewResponse, WebviewRequest } from "../page/messages";
import { handleRequest, loadPage } from "../page/page";
import { chatActions, type ChatDependencies } from "./actions";
import type { ExtensionMessage, ReaderPage } from "./messages";

/** An editor tab for read-only text. It uses the chat's webview code, so its Markdown is sanitised in the same way. */
export class Reader extends DisposableStore {
  private panel: vscode.WebviewPanel | undefined;
  private read: () => ReaderPage | undefined = () => undefined;
  private subscription: vscode.Disposable | undefined;

  constructor(
    private readonly root: vscode.Uri,
    private readonly dependencies: ChatDependencies,
  ) {
    super();
    this.own({ dispose: () => this.close() });
  }

  /** Replaces the tab's content. `read` is called again each time that `onDidChange` fires. */
  show(read: () => ReaderPage | undefined, onDidChange?: vscode.Event<void>): void {
    this.subscription?.dispose();
    this.read = read;
    this.subscription = onDidChange?.(() => this.sendPage());
    this.panel ??= this.open();
    this.panel.reveal();
    this.sendPage();
  }

  close(): void {
    this.panel?.dispose();
  }

  private open(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel("tiller.reader", "", vscode.ViewColumn.Active, {
      enableFindWidget: true,
    });
    const actions = {
      ...chatActions(this.dependencies),
      ready: async () => this.sendPage(),
      press: (label: string) => this.press(label),
    };
    loadPage(panel.webview, this.root, "reader");
    panel.webview.onDidReceiveMessage(async (call: WebviewRequest<typeof actions>) =>
      this.post(await handleRequest(call, actions)),
    );
    panel.onDidDispose(() => {
      this.subscription?.dispose();
      this.panel = undefined;
    });
    return panel;
  }

  private async press(label: string): Promise<void> {
    const buttons = this.read()?.sections.flatMap(({ buttons = [] }) => buttons);
    const button = buttons?.find((one) => one.label === label);
    if (button) await vscode.commands.executeCommand(button.command, button.argument);
  }

  private sendPage(): void {
    const readerPage = this.read();
    if (!readerPage || !this.panel) return;
    this.panel.title = revealHidden(startOf(readerPage.title));
    this.post({ type: "readerPage", readerPage });
  }

  private post(message: ExtensionMessage | WebviewResponse): void {
    void this.panel?.webview.postMessage(message);
  }
}
