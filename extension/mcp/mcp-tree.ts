import * as vscode from "vscode";
import type { McpStatus } from "../../shared/features/mcp/protocol";
import { forwardToBrowser, openInBrowser } from "../browser";
import { DisposableStore } from "../disposable-store";
import { FAILED, iconOf, PASSED, WARNING, type StatusStyle } from "../tree-items";
import type { Server } from "../server/server";
import type { Setup } from "../setup/setup";
import { t, tCount } from "../l10n";
import { setContext, workspace } from "../workspace";

type Row = McpStatus | { text: string; icon: string };

const STATUSES: Record<McpStatus["status"], StatusStyle> = {
  idle: { caption: t("Starts with the next turn"), icon: "circle-large" },
  connecting: { caption: t("Connecting"), icon: "loading~spin" },
  connected: { caption: t("Connected"), ...PASSED },
  failed: { caption: t("Failed"), ...FAILED },
  needsLogin: { caption: t("Needs you to sign in"), icon: "key", color: WARNING.color },
  untrusted: { caption: t("The folder is not trusted"), icon: "shield", color: WARNING.color },
  disabled: { caption: t("Disabled"), icon: "circle-slash" },
};

/** The view of the MCP servers of this window's folders. It is hidden while they have none. */
export class McpTree extends DisposableStore {
  private readonly changed = this.emitter();
  private servers: McpStatus[] = [];

  readonly commands = {
    "tiller.restartMcpServer": ({ name }: McpStatus) => this.server.request("mcp/restart", { ...workspace(), name }),
    "tiller.signInToMcpServer": ({ name }: McpStatus) => this.signIn(name),
  };

  constructor(
    private readonly server: Server,
    setup: Setup,
  ) {
    super();
    this.own(
      vscode.window.registerTreeDataProvider<Row>("tiller.mcp", {
        onDidChangeTreeData: this.changed.event,
        getChildren: (row) => (row ? childrenOf(row) : this.servers),
        getTreeItem: itemOf,
      }),
      setup.onDidChange(() => this.refresh()),
      server.onDidConnect((client) => {
        client.on("mcp/changed", () => void this.refresh());
        return this.refresh();
      }),
    );
  }

  private async refresh(): Promise<void> {
    if (this.server.status.kind !== "connected") return;
    const isLatest = this.beginLoad();
    // Errors are ignored here, because the chat already reports invalid settings.
    const listed = await this.server.request("mcp/list", workspace()).catch(() => undefined);
    if (!isLatest()) return;
    this.servers = listed?.items ?? [];
    this.changed.fire();
    setContext({ hasMcpServers: this.servers.length > 0 });
  }

  private async signIn(name: string): Promise<void> {
    const { url, redirectUrl } = await this.server.request("mcp/login", { ...workspace(), name });
    await forwardToBrowser(redirectUrl);
    await openInBrowser(url);
  }
}

function childrenOf(row: Row): Row[] {
  if ("text" in row) return [];
  return [
    ...(row.problem ? [{ text: row.problem, icon: "warning" }] : []),
    ...row.tools.map((text) => ({ text, icon: "tools" })),
  ];
}

function itemOf(row: Row): vscode.TreeItem {
  if ("text" in row) return { label: row.text, iconPath: new vscode.ThemeIcon(row.icon) };
  const { caption } = STATUSES[row.status];
  return {
    id: row.name,
    label: row.name,
    description: row.status === "connected" ? tCount(row.tools.length, "{0} tool", "{0} tools") : caption,
    tooltip: [caption, row.problem, row.source].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${row.name}, ${caption}` },
    iconPath: iconOf(STATUSES[row.status]),
    collapsibleState: childrenOf(row).length ? vscode.TreeItemCollapsibleState.Collapsed : undefined,
    contextValue: row.status,
  };
}
