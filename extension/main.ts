// The one place where the extension's parts are wired together.

import * as vscode from "vscode";
import { AgentsView } from "./agents/agents-view";
import { BoardFeed } from "./board/board-feed";
import { BoardPage } from "./board/board-page";
import { Chats } from "./chat/chats";
import { CommandTerminals } from "./chat/command-terminals";
import { Drafts } from "./chat/drafts";
import { Reader } from "./chat/reader";
import { registerQuickFix, type Fix } from "./editor/fix-action";
import { attachToDaemon, attachToTeamServer, reportSaves } from "./editor/attach";
import { SourceControlFilter } from "./editor/source-control";
import { serveWorktreeFiles } from "./editor/worktree-files";
import { initiativeCommands } from "./initiative/commands";
import { showInitiativeTree } from "./initiative/initiative-tree";
import { notifyOfShares } from "./initiative/notifications";
import { reportPresence } from "./initiative/presence";
import { ProjectInitiative } from "./initiative/project-initiative";
import { Suggestions } from "./initiative/suggestions";
import { InlineEdits } from "./inline-edit/inline-edits";
import { McpTree } from "./mcp/mcp-tree";
import { MemoryView } from "./memory/memory-view";
import { reportError, type Commands } from "./notify";
import { ProposalList } from "./proposals/proposal-list";
import { Changes } from "./review/changes";
import { Review } from "./review/review";
import { conversationBranchCommands } from "./rewind/branch-commands";
import { Rewind } from "./rewind/rewind";
import { routerCommands } from "./router/commands";
import { NeedList } from "./router/need-list";
import { showWaitingCount } from "./router/waiting-count";
import { daemonEndpoint } from "./server/daemon";
import { DaemonLog } from "./server/daemon-log";
import { offerRecovery, recoveryCommands } from "./server/recovery";
import { Server } from "./server/server";
import { notifyOfApprovals } from "./sessions/approval-notifications";
import { sessionCommands } from "./sessions/commands";
import { CurrentSession } from "./sessions/current-session";
import { projectCommands, showProjectTree } from "./sessions/projects";
import { revealCommands } from "./sessions/reveal";
import { SessionList } from "./sessions/session-list";
import { notifyOfEndedTurns } from "./sessions/turn-notifications";
import { UnseenTurns } from "./sessions/unseen-turns";
import { checkModel } from "./setup/check-model";
import { Keys } from "./setup/keys";
import { Setup } from "./setup/setup";
import { openWalkthrough, startGoal } from "./setup/walkthrough";
import { AgentsPage } from "./studio/agents-page";
import { teamServerCommands } from "./team-server/commands";
import { jobCommands } from "./team-server/job-commands";
import { JobList } from "./team-server/job-list";
import { showTeamServerStatus } from "./team-server/status-item";
import { TeamServer } from "./team-server/team-server";
import { triggerCommands } from "./triggers/commands";
import { reportFailedTasks } from "./triggers/failed-tasks";
import { SourcePages } from "./triggers/source-page";
import { TriggerTree } from "./triggers/trigger-tree";

const WELCOMED = "welcomed";

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Tiller", { log: true });
  const keys = new Keys(context.secrets);
  const launcher = context.asAbsolutePath("dist/server/tiller.cjs");
  const daemonLog = new DaemonLog(log);
  const daemon = daemonEndpoint(launcher, log, daemonLog);
  const local = new Server(daemon, log);
  const server = new Server(daemon, log, async (client, { teamServer }) => {
    if (teamServer) return attachToTeamServer(client);
    // The editor attaches first, because the keys may wake a turn that needs the proxy and the unsaved buffers.
    await attachToDaemon(client);
    await keys.sendAllTo(client);
  });
  const teamServer = new TeamServer(context, server, daemon, log);
  const setup = new Setup(server, local, keys);
  const current = new CurrentSession(server, context.workspaceState);
  const sessions = new SessionList(server);
  const changes = new Changes(server, current);
  const inlineEdits = new InlineEdits(server, current, changes, context.workspaceState);
  const review = new Review(context, server, current, changes);
  const rewind = new Rewind(server, current);
  const mcp = new McpTree(server, setup);
  const proposals = new ProposalList(server, current);
  const terminals = new CommandTerminals(server, (sessionId): boolean => chat.isShowing(sessionId));
  const board = new BoardFeed(server);
  const needs = new NeedList(server);
  const drafts = new Drafts(context.globalStorageUri, server, current);
  const chatDependencies = { drafts, server, setup, current, changes, rewind, needs, sessions, terminals, board };
  const chat = new Chats(context.extensionUri, chatDependencies);
  const reader = new Reader(context.extensionUri, chatDependencies);
  const boardPage = new BoardPage(context.extensionUri, chatDependencies);
  const unseen = new UnseenTurns(server, chat, boardPage);
  const agentsPage = new AgentsPage(context, server, current, chat, proposals);
  const agents = new AgentsView(server, current, proposals, agentsPage.onDidSave);
  const memory = new MemoryView(server, proposals, context.workspaceState);
  const sourcePages = new SourcePages(context, server);
  const suggestions = new Suggestions(server, reader);
  const initiative = new ProjectInitiative(server, setup, context.workspaceState);
  const jobs = new JobList(teamServer, local);

  const commands: Commands = {
    "tiller.getStarted": () => openWalkthrough(context.extension.id, server, current),
    "tiller.startGoal": () => startGoal(current),
    "tiller.checkModel": () => checkModel(server, current.state?.model ?? undefined),
    "tiller.forgetKeys": () => setup.forgetKeys(),
    "tiller.openSettings": () => setup.openSettings(),
    "tiller.showLog": () => log.show(),
    "tiller.trustFolder": () => setup.trustFolders(),
    "tiller.fix": ({ text, attachments }: Fix) => chat.open().then(() => current.send(text, attachments)),
    ...chat.commands,
    ...inlineEdits.commands,
    ...mcp.commands,
    ...agents.commands,
    ...memory.commands,
    ...suggestions.commands,
    ...proposals.commands,
    ...agentsPage.commands,
    ...boardPage.commands,
    ...review.commands,
    ...rewind.commands,
    ...conversationBranchCommands(server, current, rewind, reader),
    ...needs.commands,
    ...teamServerCommands(teamServer, launcher),
    ...jobCommands(teamServer, local, jobs, reader),
    ...recoveryCommands(server, launcher),
    ...revealCommands(server, current),
    ...routerCommands(server),
    ...triggerCommands(server, current, sourcePages),
    ...initiativeCommands(server, initiative, reader),
    ...projectCommands(server, sessions),
    ...sessionCommands(server, current),
  };
  context.subscriptions.push(
    server,
    local,
    teamServer,
    jobs,
    log,
    daemonLog,
    setup,
    current,
    sessions,
    changes,
    inlineEdits,
    review,
    rewind,
    terminals,
    mcp,
    agents,
    memory,
    suggestions,
    proposals,
    chat,
    agentsPage,
    board,
    boardPage,
    needs,
    sourcePages,
    new TriggerTree(server),
    reader,
    initiative,
    showProjectTree(server, sessions),
    showWaitingCount(needs, unseen, chat),
    reportFailedTasks(server, log),
    showInitiativeTree(server, initiative),
    reportPresence(server, initiative, chat),
    notifyOfShares(server, initiative),
    showTeamServerStatus(teamServer, server),
    registerQuickFix(),
    offerRecovery(server, launcher),
    reportSaves(server),
    serveWorktreeFiles(),
    new SourceControlFilter(log),
    unseen,
    drafts,
    notifyOfEndedTurns(unseen),
    notifyOfApprovals(sessions, chat, boardPage),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(name, (...given: [never, never]) =>
        new Promise((resolve) => resolve(run(...given))).catch(reportError),
      ),
    ),
  );

  // A turn may be waiting for this window's keys, or for its user. A window that never used Tiller starts nothing.
  teamServer.connection?.connect();
  if (current.id || initiative.isOn) server.connect();
  if (!context.globalState.get(WELCOMED)) {
    void context.globalState.update(WELCOMED, true);
    void vscode.commands.executeCommand("tiller.chat.focus", { preserveFocus: true });
  }
}
