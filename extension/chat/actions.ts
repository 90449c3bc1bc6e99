// Implements the requests that the chat's webview sends to the extension.
import { resolve } from "node:path";
import * as vscode from "vscode";
import { problemOf } from "../../shared/protocol/errors";
import { checkpointIdOf } from "../../shared/features/checkpoints/protocol";
import { isKind } from "../../shared/protocol/errors";
import type { SessionState } from "../../shared/protocol/session";
import { isCoordinator } from "../../shared/state/view";
import type { BoardFeed } from "../board/board-feed";
import { uriOfPath } from "../editor/paths";
import { confirm } from "../notify";
import { previewProposal } from "../proposals/preview";
import type { Changes } from "../review/changes";
import type { Rewind } from "../rewind/rewind";
import type { NeedList } from "../router/need-list";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { FollowedSession } from "../sessions/followed-session";
import type { SessionList } from "../sessions/session-list";
import type { Setup } from "../setup/setup";
import { t } from "../l10n";
import { projectFolders, setWantsWorktree } from "../workspace";
import type { CommandTerminals } from "./command-terminals";
import { composerActions } from "./composer-actions";
import type { Drafts } from "./drafts";
import { showImage } from "./image-panel";
import { CHAT_COMMANDS, type ChatActions } from "./messages";

export interface ChatDependencies {
  server: Server;
  setup: Setup;
  drafts: Drafts;
  current: CurrentSession;
  changes: Changes;
  rewind: Rewind;
  needs: NeedList;
  sessions: SessionList;
  terminals: CommandTerminals;
  board: BoardFeed;
}

/** `own` is the session of the chat that asks. The board and the reader have none. */
export function chatActions(
  { server, setup, drafts, current, rewind, terminals }: ChatDependencies,
  own?: FollowedSession,
): Omit<ChatActions, "ready" | "typed" | "reportFocus" | "press"> {
  const session = (): FollowedSession => own ?? current.active;

  /** Commands act on the current session, so the chat that asks for one becomes the current one first. */
  function makeCurrent(): void {
    if (own) current.activate(own);
  }

  /** The chat's session, if relative paths start from its folders. Otherwise they start from the window's folders. */
  function sessionWithFolders(): SessionState | undefined {
    const { state } = session();
    return state && !isCoordinator(state) ? state : undefined;
  }

  /** A model's link may name a session that does not exist. That throws, and the chat stays where it is. */
  async function requireSession(sessionId: string): Promise<void> {
    await server.request("session/get", { sessionId }).catch((error: unknown) => {
      throw isKind(error, "notFound")
        ? new Error(t("There is no session “{0}”. It may have been deleted.", sessionId))
        : error;
    });
  }

  async function openSession(sessionId?: string): Promise<void> {
    if (sessionId) await requireSession(sessionId);
    makeCurrent();
    await (own ? own.show(sessionId) : current.showInSidebar(sessionId));
    await vscode.commands.executeCommand("tiller.openChat");
  }

  /** Finds the agent's own copy of a file if there is one, and otherwise the user's. */
  async function locate(path: string): Promise<vscode.Uri | undefined> {
    for (const folder of [sessionWithFolders()?.workDir, ...projectFolders()]) {
      const uri = folder && uriOfPath(resolve(folder, path));
      if (uri && (await vscode.workspace.fs.stat(uri).then(isFile, () => false))) return uri;
    }
    return undefined;
  }

  async function existingFiles(paths: string[]): Promise<string[]> {
    const found = await Promise.all(paths.map(locate));
    return paths.filter((_, index) => found[index]);
  }

  return {
    ...composerActions(server, drafts, session),
    existingFiles,
    previewProposal,
    confirm,
    request: (method, params) => server.request(method, params),
    async answerApprovals(answers) {
      for (const answer of answers) {
        await server.request("approval/resolve", answer).catch((error: unknown) => {
          // A rule that one of these answers saves may settle another of them.
          if (answers.length === 1 || !isKind(error, "alreadyResolved")) throw error;
        });
      }
    },
    connectProvider: (choice) => setup.connectProvider(choice).catch(problemOf),
    signIn: (params) => setup.signIn(params),
    openCommand: async (command) => terminals.open(command),
    openSession,
    async reviewSession(sessionId) {
      await requireSession(sessionId);
      await vscode.commands.executeCommand("tiller.reviewSession", { sessionId });
    },
    focused: async () => makeCurrent(),
    copy: async (text) => vscode.env.clipboard.writeText(text),
    setAutoWorktree: setWantsWorktree,
    reconnect: async () => server.connect(),
    rewind: (seq, question, scope) => rewind.ask(checkpointIdOf(session().id ?? "", seq), question, scope && [scope]),
    resend: (seq, message, text) => rewind.resend(seq, message, text),
    closeRewind: async (restored) => rewind.close(session(), restored),
    fork: async (seq) => vscode.commands.executeCommand("tiller.forkSession", { messageId: String(seq) }),

    openImage: (image, label) => showImage(server, image, label),

    async openFile(path, line = 1) {
      if (path.endsWith("/")) {
        const folder = resolve(sessionWithFolders()?.cwd ?? projectFolders()[0] ?? "", path);
        return vscode.commands.executeCommand("revealInExplorer", uriOfPath(folder));
      }
      const uri = await locate(path);
      if (!uri) throw new Error(t("File not found: {0}", path));
      const start = new vscode.Position(Math.max(0, line - 1), 0);
      await vscode.commands.executeCommand("vscode.open", uri, { selection: new vscode.Range(start, start) });
    },

    async run(command, argument) {
      makeCurrent();
      if (CHAT_COMMANDS.includes(command)) await vscode.commands.executeCommand(`tiller.${command}`, argument);
    },
  };
}

function isFile({ type }: vscode.FileStat): boolean {
  return Boolean(type & vscode.FileType.File);
}
