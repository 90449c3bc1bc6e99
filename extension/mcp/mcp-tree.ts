import * as vscode from "vscode";
import type { McpStatus } from "../../shared/features/mcp/protocol";
import { forwardToBrowser, openInBrowser } from "../browser";
import { askUntilSaved } from "../dashboard/ask-until-saved";
import { watchConfigFiles } from "../dashboard/config-files";
import { ListView, type Row } from "../dashboard/list-view";
import { DisposableStore } from "../disposable-store";
import { FAILED, iconOf, noteItem, PASSED, WARNING, type StatusStyle } from "../tree-items";
import type { Server } from "../server/server";
import type { Setup } from "../setup/setup";
import { t, tCount, translateMessage } from "../l10n";
import { workspace } from "../workspace";
import { parseServer } from "./parse-server";

type ServerRow = Row & Pick<McpStatus, "name" | "source">;

const STATUSES: Record<McpStatus["status"], StatusStyle> = {
  idle: { caption: t("Starts with the next turn"), icon: "circle-large" },
  connecting: { caption: t("Connecting"), icon: "loading~spin" },
  connected: { caption: t("Connected"), ...PASSED },
  failed: { caption: t("Failed"), ...FAILED },
  needsLogin: { caption: t("Needs you to sign in"), icon: "key", color: WARNING.color },
  untrusted: { caption: t("The folder is not trusted"), icon: "shield", color: WARNING.color },
  disabled: { caption: t("Disabled"), icon: "circle-slash" },
};

/** The view of the MCP servers of this window's folders. */
export class McpTree extends DisposableStore {
  private readonly list: ListView;

  readonly commands = {
    "tiller.addMcpServer": () => this.add(),
    "tiller.editMcpServer": ({ source }: ServerRow) => vscode.window.showTextDocument(vscode.Uri.file(source)),
    "tiller.restartMcpServer": ({ name }: ServerRow) => this.server.request("mcp/restart", { ...workspace(), name }),
    "tiller.signInToMcpServer": ({ name }: ServerRow) => this.signIn(name),
  };

  constructor(
    private readonly server: Server,
    setup: Setup,
  ) {
    super();
    this.list = new ListView("mcp", server, () => this.rows());
    this.own(
      this.list,
      setup.onDidChange(this.list.loadSoon),
      watchConfigFiles(this.list.loadSoon),
      server.onDidConnect((client) => client.on("mcp/changed", this.list.loadSoon)),
    );
  }

  private async rows(): Promise<Row[]> {
    const { items, problems } = await this.server.request("mcp/list", workspace());
    const mistakes = problems.map(({ source, problem }) => ({
      ...noteItem(
        translateMessage(problem.replace(source, vscode.workspace.asRelativePath(source))),
        WARNING,
        "tiller.editMcpServer",
        {
          source,
        },
      ),
      tooltip: translateMessage(problem),
    }));
    return [...mistakes, ...items.map(serverRow)];
  }

  private async add(): Promise<void> {
    const title = t("Add MCP Server");
    const typed = await vscode.window.showInputBox({
      title,
      prompt: t("The command that starts it, or its address. It is saved in your settings, for all projects."),
      placeHolder: "npx -y some-server",
      ignoreFocusOut: true,
    });
    if (!typed?.trim()) return;
    const { name: value, server } = parseServer(typed);
    const added = await askUntilSaved({ title, prompt: t("A name for it."), value }, async (name) => {
      await this.server.request("mcp/add", { name, server });
      return name;
    });
    if (!added) return;
    await vscode.commands.executeCommand("tiller.mcp.focus");
    await this.list.load();
    // It is started at once, so that a mistake in the command shows now, and not in the next chat.
    await this.server.request("mcp/restart", { ...workspace(), name: added });
  }

  private async signIn(name: string): Promise<void> {
    const { url, redirectUrl } = await this.server.request("mcp/login", { ...workspace(), name });
    await forwardToBrowser(redirectUrl);
    await openInBrowser(url);
  }
}

function serverRow({ name, source, status, tools, problem: english = "" }: McpStatus): ServerRow {
  const problem = translateMessage(english);
  const { caption } = STATUSES[status];
  const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  const next = status === "untrusted" ? "tiller.trustFolder" : "tiller.editMcpServer";
  const children = [
    ...(problem ? [noteItem(problem, WARNING, next, { source })] : []),
    ...tools.map((tool) => noteItem(tool, { icon: "tools" })),
  ];
  return {
    name,
    source,
    // The editor remembers a row's expansion by its id, so the id changes when the row should expand.
    id: `${name} ${Boolean(problem)}`,
    label: name,
    description: status === "connected" ? tCount(tools.length, "{0} tool", "{0} tools") : caption,
    tooltip: [caption, problem, source].filter(Boolean).join("\n"),
    accessibilityInformation: { label: `${name}, ${caption}` },
    iconPath: iconOf(STATUSES[status]),
    children,
    collapsibleState: children.length ? (problem ? Expanded : Collapsed) : undefined,
    contextValue: status,
  };
}
