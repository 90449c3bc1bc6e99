import { join } from "node:path";
import type { Result } from "../../shared/protocol/methods";
import { foldersOf } from "../../shared/state/session";
import { isCoordinator } from "../../shared/state/view";
import { editorAttachments, searchSymbols } from "../editor/mentions";
import type { Server } from "../server/server";
import type { FollowedSession } from "../sessions/followed-session";
import { projectFolders } from "../workspace";
import { attachAgain, attachDropped, pickAttachments } from "./attachments";
import type { ComposerActions } from "./composer-messages";
import type { Drafts } from "./drafts";
import { insertCode } from "./insert-code";
import { pickModel } from "./model-picker";
import { selectedText } from "./selection";

export function composerActions(server: Server, drafts: Drafts, session: () => FollowedSession): ComposerActions {
  /** A conversation that only directs others has no folders of its own, so the window's stand in. */
  function folders(): string[] {
    const { state } = session();
    return state && !isCoordinator(state) ? foldersOf(state) : projectFolders();
  }

  async function searchFolder(cwd: string, index: number, query: string): Promise<Result<"file/search">> {
    const { state } = session();
    // Of the conversations without folders, only the Router is told where a message comes from.
    const isRelative = index === 0 && (!state || !isCoordinator(state) || state.kind === "router");
    const named = (paths: string[]): string[] => (isRelative ? paths : paths.map((path) => join(cwd, path)));
    const found = await server.request("file/search", { cwd, query });
    return { paths: named(found.paths), folders: named(found.folders) };
  }

  return {
    searchSymbols,
    pickAttachments,
    attachDropped,
    insertCode,
    scopeOfNewChat: async (before) => drafts.scopeOfNewChat(session(), before),
    loadDrafts: (scope) => drafts.files.load(scope),
    saveDraft: (scope, field, value) => drafts.files.save(scope, field, value),
    attachAgain: (message) => attachAgain(server, message),
    pickModel: (current, typed) => pickModel(server, current, typed),

    async send({ text, attachments = [], withSelection, options }) {
      const selection = withSelection ? selectedText() : undefined;
      const all = [...(await editorAttachments(text)), ...attachments, ...(selection ? [selection] : [])];
      return session().send(text, all, { options, readsMentions: true });
    },

    async listCommands() {
      const { state } = session();
      if (state && (isCoordinator(state) || state.agent?.standsAlone)) return null;
      const [cwd, ...roots] = folders();
      return (await server.request("command/list", { cwd, roots })).items;
    },

    async searchFiles(query) {
      const found = await Promise.all(folders().map((cwd, index) => searchFolder(cwd, index, query)));
      return { paths: found.flatMap(({ paths }) => paths), folders: found.flatMap((one) => one.folders) };
    },
  };
}
