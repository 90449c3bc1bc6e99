import { resolve } from "node:path";
import * as vscode from "vscode";
import type { Changes } from "../review/changes";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { Setup } from "../setup/setup";
import { projectFolder, setWantsWorktree } from "../workspace";
import { CHAT_COMMANDS, type ChatActions } from "./messages";
import { selectedText } from "./selection";

export interface ChatParts {
  server: Server;
  setup: Setup;
  current: CurrentSession;
  changes: Changes;
}

export function chatActions({ server, setup, current }: ChatParts): Omit<ChatActions, "ready"> {
  /** The agent's own copy of a file if it has one, and otherwise the user's. */
  async function locate(path: string): Promise<vscode.Uri | undefined> {
    for (const folder of [current.state?.workDir, projectFolder()]) {
      const uri = folder && vscode.Uri.file(resolve(folder, path));
      if (uri && (await vscode.workspace.fs.stat(uri).then(isFile, () => false))) return uri;
    }
    return undefined;
  }

  async function existingFiles(paths: string[]): Promise<string[]> {
    const found = await Promise.all(paths.map(locate));
    return paths.filter((_, index) => found[index]);
  }

  return {
    existingFiles,
    request: (method, params) => server.request(method, params),
    connectProvider: (choice) => setup.connectProvider(choice),
    copy: async (text) => vscode.env.clipboard.writeText(text),
    setAutoWorktree: setWantsWorktree,
    reconnect: async () => server.connect(),

    async send({ text, mentions, withSelection, options }) {
      const selected = withSelection ? selectedText() : undefined;
      const attachments = [
        ...(await existingFiles(mentions)).map((path) => ({ path })),
        ...(selected ? [selected] : []),
      ];
      const sessionId = current.id ?? (await current.create(options));
      if (sessionId) await server.request("turn/steer", { sessionId, text, attachments });
      return Boolean(sessionId);
    },

    async askForModel() {
      const prompt = "A provider and one of its models, or a tier: min, medium or max";
      return vscode.window.showInputBox({ title: "Model", prompt, placeHolder: "PROVIDER/MODEL" });
    },

    async searchFiles(query) {
      const cwd = current.state?.cwd ?? projectFolder();
      return cwd ? (await server.request("file/search", { cwd, query })).paths : [];
    },

    async openFile(path, line = 1) {
      const uri = await locate(path);
      if (!uri) throw new Error(`There is no file ${path}.`);
      const start = new vscode.Position(Math.max(0, line - 1), 0);
      await vscode.commands.executeCommand("vscode.open", uri, { selection: new vscode.Range(start, start) });
    },

    async run(command) {
      if (CHAT_COMMANDS.includes(command)) await vscode.commands.executeCommand(`tiller.${command}`);
    },
  };
}

function isFile({ type }: vscode.FileStat): boolean {
  return Boolean(type & vscode.FileType.File);
}
