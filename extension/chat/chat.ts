import * as vscode from "vscode";
import { ROUTER_ID } from "../../shared/features/router/ids";
import { DisposableStore } from "../disposable-store";
import type { WebviewResponse, WebviewRequest } from "../page/messages";
import { handleRequest, loadPage } from "../page/page";
import type { FollowedSession } from "../sessions/followed-session";
import { chatActions, type ChatDependencies } from "./actions";
import { stepAsideFor } from "./beside";
import { ExtensionStateFeed } from "./extension-state";
import type { ChatActions, Intent, ExtensionMessage } from "./messages";

/** What a chat tells the window. */
interface ChatEvents {
  visibleChanged(): void;
  typed(): void;
}

/** One chat, in the sidebar or in a tab. Its webview owns no state, so it is sent everything again whenever it loads. */
export class Chat extends DisposableStore {
  hasFocus = false;
  private readonly stateFeed: ExtensionStateFeed;
  private readonly actions: Omit<ChatActions, "press">;
  private container: vscode.WebviewView | vscode.WebviewPanel | undefined;
  private isLoaded = false;
  private intent: Intent | undefined;

  constructor(
    private readonly root: vscode.Uri,
    private readonly dependencies: ChatDependencies,
    readonly session: FollowedSession,
    private readonly events: ChatEvents,
  ) {
    super();
    this.stateFeed = new ExtensionStateFeed(dependencies, session, (changes) =>
      this.post({ type: "extensionState", changes }),
    );
    this.actions = {
      ...chatActions(dependencies, session),
      ready: () => this.sendInitialState(),
      typed: async () => events.typed(),
      reportFocus: async (hasFocus, isTyping) => {
        if (session === dependencies.current.sidebar) dependencies.changes.chatFocus.fire({ hasFocus, isTyping });
        if (hasFocus === this.hasFocus) return;
        this.hasFocus = hasFocus;
        events.visibleChanged();
      },
    };
    this.own(
      this.stateFeed,
      dependencies.board.onDidChange((board) => {
        if (this.isShowing(ROUTER_ID)) this.post({ type: "board", board });
      }),
      session.onDidUpdate((update) => {
        this.post({ type: "session", update });
        const isApprovalRequest = update?.type === "event" && update.event.type === "approval.requested";
        if (!update || update.type === "snapshot" || isApprovalRequest) events.visibleChanged();
      }),
    );
  }

  isShowing(sessionId: string): boolean {
    return Boolean(this.container?.visible) && this.session.id === sessionId;
  }

  /** Whether the user can see this approval's card. */
  isAsking(approvalId: string): boolean {
    const approvals = this.container?.visible ? this.session.state?.approvals : [];
    return Boolean(approvals?.some((approval) => approval.approvalId === approvalId));
  }

  async open(intent: Intent): Promise<void> {
    const { container } = this;
    this.intent = intent;
    if (container && "reveal" in container) container.reveal();
    else await vscode.commands.executeCommand("tiller.chat.focus");
    this.sendIntent();
  }

  attach(container: vscode.WebviewView | vscode.WebviewPanel): void {
    const { webview } = container;
    const onDidChangeVisibility: vscode.Event<unknown> =
      "reveal" in container ? container.onDidChangeViewState : container.onDidChangeVisibility;
    this.container = container;
    loadPage(webview, this.root, "chat");
    this.own(
      webview.onDidReceiveMessage(async (call: WebviewRequest<typeof this.actions>) => {
        if ("reveal" in container) await stepAsideFor(call);
        this.post(await handleRequest(call, this.actions));
      }),
      onDidChangeVisibility(() => {
        this.events.visibleChanged();
        if (container.visible) void this.stateFeed.sendSettings();
      }),
      container.onDidDispose(() => {
        this.container = undefined;
        this.isLoaded = false;
        this.hasFocus = false;
        this.events.visibleChanged();
      }),
    );
    this.events.visibleChanged();
    this.dependencies.server.connect();
  }

  post(message: ExtensionMessage | WebviewResponse): void {
    if (this.isLoaded) void this.container?.webview.postMessage(message);
  }

  private async sendInitialState(): Promise<void> {
    this.isLoaded = true;
    this.sendIntent();
    await Promise.all([this.stateFeed.sendAll(), this.session.resubscribe()]);
  }

  private sendIntent(): void {
    if (!this.isLoaded || !this.intent) return;
    this.post({ type: "intent", intent: this.intent });
    this.intent = undefined;
  }
}
