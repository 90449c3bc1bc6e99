import * as vscode from "vscode";
import type { Proposal } from "../../shared/protocol/proposal";
import type { Chats } from "../chat/chats";
import { DisposableStore } from "../disposable-store";
import { choose, type Commands } from "../notify";
import type { WebviewResponse, WebviewRequest } from "../page/messages";
import { handleRequest, loadPage } from "../page/page";
import type { ProposalList } from "../proposals/proposal-list";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { requireFolder, wantsWorktree } from "../workspace";
import { pickAssistantSession } from "./assistants";
import type { ExtensionMessage, StudioActions, Wanted } from "./messages";
import { RunWatcher } from "./run-watcher";

const STORED_DRAFT = "agentsPageDraft";

/** The editor tab on which agents, routers, graphs and workflows are made and run. */
export class AgentsPage extends DisposableStore {
  private readonly runs: RunWatcher;
  private panel: vscode.WebviewPanel | undefined;
  private isLoaded = false;
  /** What to open once the page has loaded. */
  private wanted: Wanted | undefined;
  private readonly saved = this.emitter();
  /** Fires when the page has saved or deleted a definition. */
  readonly onDidSave = this.saved.event;

  readonly commands: Commands = {
    "tiller.openAgents": () => this.open(),
    "tiller.previewDefinition": (proposal: Proposal) => this.show({ proposal }),
    "tiller.openDefinition": (wanted: Wanted) => this.show(wanted),
    "tiller.newAgent": () => this.show({ kind: "agent" }),
    "tiller.openGlobalAssistant": () => this.actions.openAssistant("global"),
    "tiller.openProjectManager": () => this.actions.openAssistant("project"),
  };

  private readonly actions: StudioActions = {
    choose,
    ready: async () => {
      const { wanted } = this;
      this.isLoaded = true;
      this.wanted = undefined;
      return {
        cwd: requireFolder(),
        draft: this.context.workspaceState.get(STORED_DRAFT),
        run: this.runs.run,
        wanted,
      };
    },
    request: async (method, params) => {
      const result = await this.server.request(method, params);
      if (method === "definition/save" || method === "definition/delete") this.saved.fire();
      return result;
    },
    storeDraft: async (draft) => {
      if (this.panel) this.panel.title = draft ? t("Agents ●") : t("Agents");
      await this.context.workspaceState.update(STORED_DRAFT, draft ?? undefined);
    },
    openFile: async (path) => {
      await vscode.window.showTextDocument(vscode.Uri.file(path));
    },
    run: async (kind, name, input) => {
      // Making a worktree runs the repository's git hooks.
      if (wantsWorktree() && !vscode.workspace.isTrusted)
        throw new Error(t("Tiller makes no worktree in Restricted Mode. Trust this folder, or turn worktrees off."));
      const params = { cwd: requireFolder(), kind, name, input, autoWorktree: wantsWorktree() };
      const { sessionId } = await this.server.request("definition/run", params);
      await this.runs.watch({ kind, name, sessionId, report: null });
    },
    showSession: async (sessionId) => {
      await this.current.show(sessionId);
      await this.chat.open();
    },
    openAssistant: async (scope) => {
      const sessionId = await pickAssistantSession(this.server, scope === "project" ? requireFolder() : undefined);
      if (sessionId) await this.actions.showSession(sessionId);
    },
  };

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly chat: Chats,
    proposals: ProposalList,
  ) {
    super();
    this.runs = new RunWatcher(server, current);
    this.own(
      {
        dispose: () => {
          this.panel?.dispose();
        },
      },
      this.runs,
      this.runs.onDidChange((run) => this.post({ type: "run", run })),
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (focused) this.post({ type: "stale" });
      }),
      proposals.onDidChange(() => this.post({ type: "stale" })),
    );
  }

  private open(): void {
    requireFolder();
    if (this.panel) return this.panel.reveal();
    const panel = vscode.window.createWebviewPanel("tiller.agentsPage", t("Agents"), vscode.ViewColumn.Active, {
      retainContextWhenHidden: true,
    });
    this.panel = panel;
    loadPage(panel.webview, this.context.extensionUri, "studio");
    panel.webview.onDidReceiveMessage(async (call: WebviewRequest<StudioActions>) =>
      this.post(await handleRequest(call, this.actions)),
    );
    panel.onDidChangeViewState(() => {
      if (panel.active) this.post({ type: "stale" });
    });
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.isLoaded = false;
    });
  }

  private show(wanted: Wanted): void {
    this.open();
    if (this.isLoaded) this.post({ type: "open", wanted });
    else this.wanted = wanted;
  }

  private post(message: ExtensionMessage | WebviewResponse): void {
    if (this.isLoaded) void this.panel?.webview.postMessage(message);
  }
}
