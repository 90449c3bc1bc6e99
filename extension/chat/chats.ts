import * as vscode from "vscode";
import { ROUTER_ID } from "../../shared/features/router/ids";
import { revealHidden } from "../../shared/state/wording";
import { truncate } from "../../shared/util/truncate";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import type { Commands } from "../notify";
import type { FollowedSession } from "../sessions/followed-session";
import type { ChatDependencies } from "./actions";
import { CHAT_TAB } from "./beside";
import { attachmentsOf, urisOfMenu } from "./attachments";
import { Chat } from "./chat";
import type { Intent } from "./messages";

const MAX_TAB_TITLE = 28;

/** The window's chats: the one in the sidebar, and any number in editor tabs. */
export class Chats extends DisposableStore {
  private readonly visibleChanged = this.emitter();
  /** Fires when `isShowing` or `isAsking` may have changed. */
  readonly onDidChangeVisible = this.visibleChanged.event;
  private readonly typed = this.emitter();
  readonly onDidType = this.typed.event;

  private readonly chats = new Map<FollowedSession, Chat>();
  private view: vscode.WebviewView | undefined;

  readonly commands: Commands = {
    "tiller.openChat": () => this.open(),
    "tiller.setUpModel": () => this.open("setUp"),
    "tiller.searchSessions": () => this.openSidebar("history"),
    "tiller.showNeeds": () => this.openSidebar("needs"),
    "tiller.newChatInTab": () => this.openTab(undefined),
    "tiller.moveChatToTab": () => this.openTab(this.dependencies.current.sidebar.id, true),
    "tiller.addToChat": async (clicked?: vscode.Uri, selected?: unknown) =>
      this.open({ attach: await attachmentsOf(urisOfMenu(clicked, selected)) }),
    "tiller.openSessionInTab": ({ sessionId }: { sessionId: string }) => this.openTab(sessionId),
  };

  constructor(
    private readonly root: vscode.Uri,
    private readonly dependencies: ChatDependencies,
  ) {
    super();
    const { board, current } = dependencies;
    const sidebar = this.add(current.sidebar);
    board.addViewer(() => this.isShowing(ROUTER_ID));
    this.own(
      { dispose: () => this.chats.forEach((chat) => chat.dispose()) },
      this.onDidChangeVisible(() => board.load()),
      current.onDidWant((session) => this.chats.get(session)?.open("type")),
      vscode.window.registerWebviewViewProvider(
        "tiller.chat",
        {
          resolveWebviewView: (view) => {
            this.view = view;
            view.onDidDispose(() => (this.view = undefined));
            sidebar.attach(view);
          },
        },
        { webviewOptions: { retainContextWhenHidden: true } },
      ),
      vscode.window.registerWebviewPanelSerializer(CHAT_TAB, {
        deserializeWebviewPanel: async (panel, state: { sessionId?: string } | undefined) =>
          void this.attachTab(panel, state?.sessionId),
      }),
    );
  }

  get hasFocus(): boolean {
    return [...this.chats.values()].some((chat) => chat.hasFocus);
  }

  isShowing(sessionId: string): boolean {
    return [...this.chats.values()].some((chat) => chat.isShowing(sessionId));
  }

  /** Whether the user can see this approval's card. */
  isAsking(approvalId: string): boolean {
    return [...this.chats.values()].some((chat) => chat.isAsking(approvalId));
  }

  /** Brings the current chat forward. */
  async open(intent: Intent = "type"): Promise<void> {
    const { active, sidebar } = this.dependencies.current;
    await (this.chats.get(active) ?? this.chats.get(sidebar))?.open(intent);
  }

  /** An undefined badge would leave the old number visible, but a value of 0 clears it. */
  showWaiting(badge: vscode.ViewBadge, unseen: string[]): void {
    for (const chat of this.chats.values()) chat.post({ type: "extensionState", changes: { unseen } });
    if (this.view) this.view.badge = badge;
  }

  private openSidebar(intent: Intent): Promise<void> {
    const { current } = this.dependencies;
    current.activate(current.sidebar);
    return this.open(intent);
  }

  private add(session: FollowedSession): Chat {
    const chat = new Chat(this.root, this.dependencies, session, {
      visibleChanged: () => this.visibleChanged.fire(),
      typed: () => this.typed.fire(),
    });
    this.chats.set(session, chat);
    return chat;
  }

  private async openTab(sessionId: string | undefined, isMove = false): Promise<void> {
    const { current, drafts } = this.dependencies;
    const holder = sessionId ? current.find(sessionId) : undefined;
    if (holder === current.sidebar) await holder.show(undefined);
    else if (holder) return current.showInSidebar(sessionId);
    // A chat goes beside the file or the chat that is open, so that both can be seen.
    const isEmpty = !vscode.window.tabGroups.activeTabGroup.tabs.length;
    const column = isEmpty ? vscode.ViewColumn.Active : vscode.ViewColumn.Beside;
    const panel = vscode.window.createWebviewPanel(CHAT_TAB, t("New chat"), column, { retainContextWhenHidden: true });
    const chat = this.attachTab(panel, sessionId);
    if (isMove && !sessionId) {
      await drafts.moveNewChat(current.sidebar, chat.session);
      // This makes the sidebar load its draft again, which is now empty.
      await current.sidebar.show(undefined);
    }
    await chat.open("type");
  }

  private attachTab(panel: vscode.WebviewPanel, sessionId: string | undefined): Chat {
    const { current } = this.dependencies;
    const session = current.follow(sessionId);
    const chat = this.add(session);
    chat.attach(panel);
    panel.iconPath = {
      light: vscode.Uri.joinPath(this.root, "media/tab-light.svg"),
      dark: vscode.Uri.joinPath(this.root, "media/tab-dark.svg"),
    };
    session.onDidUpdate((update) => {
      if (update?.type === "delta") return;
      const title = truncate(revealHidden(session.state?.title || t("New chat")), MAX_TAB_TITLE);
      panel.title = session.state?.approvals.length ? `● ${title}` : title;
    });
    if (panel.active) current.activate(session);
    panel.onDidChangeViewState(() => panel.active && current.activate(session));
    panel.onDidDispose(() => {
      this.chats.delete(session);
      chat.dispose();
      current.release(session);
    });
    return chat;
  }
}
