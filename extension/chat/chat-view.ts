import * as vscode from "vscode";
import { DisposableStore } from "../disposable-store";
import type { Answer, Call } from "../page/messages";
import { answerTo, loadPage } from "../page/page";
import { chatActions, type ChatParts } from "./actions";
import type { ChatActions, Intent, News } from "./messages";
import { SurroundingsFeed } from "./surroundings";

/** The chat in the sidebar. The page holds no truth: whenever it loads, it is sent everything afresh. */
export class ChatView extends DisposableStore implements vscode.WebviewViewProvider {
  private readonly shownChanged = this.emitter();
  readonly onDidChangeShown = this.shownChanged.event;
  private readonly typed = this.emitter();
  readonly onDidType = this.typed.event;

  private readonly surroundings: SurroundingsFeed;
  private readonly actions: Omit<ChatActions, "press">;
  private view: vscode.WebviewView | undefined;
  private isLoaded = false;
  private intent: Intent | undefined;

  constructor(
    private readonly root: vscode.Uri,
    private readonly parts: ChatParts,
  ) {
    super();
    this.surroundings = new SurroundingsFeed(parts, (changes) => this.post({ type: "surroundings", changes }));
    this.actions = { ...chatActions(parts), ready: () => this.fill(), typed: async () => this.typed.fire() };
    this.own(
      this.surroundings,
      vscode.window.registerWebviewViewProvider("tiller.chat", this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      parts.current.onDidUpdate((update) => {
        this.post({ type: "session", update });
        const isOfApproval = update?.type === "event" && update.event.type === "approval.requested";
        if (!update || update.type === "snapshot" || isOfApproval) this.shownChanged.fire();
      }),
    );
  }

  isShowing(sessionId: string): boolean {
    return Boolean(this.view?.visible) && this.parts.current.id === sessionId;
  }

  isAsking(approvalId: string): boolean {
    const approvals = this.view?.visible ? this.parts.current.state?.approvals : [];
    return Boolean(approvals?.some((approval) => approval.approvalId === approvalId));
  }

  async open(intent: Intent = "type"): Promise<void> {
    this.intent = intent;
    await vscode.commands.executeCommand("tiller.chat.focus");
    this.passIntentOn();
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    this.view = view;
    loadPage(webview, this.root, "chat");
    this.own(
      webview.onDidReceiveMessage(async (call: Call<typeof this.actions>) =>
        this.post(await answerTo(call, this.actions)),
      ),
      view.onDidChangeVisibility(() => {
        this.shownChanged.fire();
        if (view.visible) void this.surroundings.sendSettings();
      }),
      view.onDidDispose(() => {
        this.view = undefined;
        this.isLoaded = false;
        this.shownChanged.fire();
      }),
    );
    this.shownChanged.fire();
    this.parts.server.connect();
  }

  private async fill(): Promise<void> {
    this.isLoaded = true;
    this.passIntentOn();
    await Promise.all([this.surroundings.sendAll(), this.parts.current.resubscribe()]);
  }

  private passIntentOn(): void {
    if (!this.isLoaded || !this.intent) return;
    this.post({ type: "intent", intent: this.intent });
    this.intent = undefined;
  }

  private post(message: News | Answer): void {
    if (this.isLoaded) void this.view?.webview.postMessage(message);
  }
}
