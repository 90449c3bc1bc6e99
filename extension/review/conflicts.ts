// The ways to settle a conflict. The merge editor works on copies, and only the server writes to the user's file.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, posix, relative, sep } from "node:path";
import * as vscode from "vscode";
import type { Resolution } from "../../shared/features/review/protocol";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { inform, reportError, whileBusy, type Commands } from "../notify";
import type { Server } from "../server/server";
import { setContext } from "../workspace";
import type { Changes } from "./changes";
import { saveWorktreeFiles, type Decisions } from "./decisions";
import { allTabs } from "./diff-documents";

/** The built-in git extension opens and completes a merge with these. The editor has no public command for it. */
const OPEN_MERGE_EDITOR = "_open.mergeEditor";
const COMPLETE_MERGE = "mergeEditor.acceptMerge";

interface Conflict {
  sessionId: string;
  path: string;
  version: string;
}

/** What is kept beside the copies, so that a merge can be finished after a reload. */
interface Merge extends Conflict {
  hunkIds: string[];
}

export class Conflicts extends DisposableStore {
  private readonly folder: string;
  private isApplying = false;

  readonly commands: Commands = {
    "tiller.resolveConflict": ({ sessionId, ...resolution }: Conflict & Resolution) =>
      this.resolve(sessionId, resolution),
    "tiller.mergeConflict": (conflict: Conflict) => this.openMerge(conflict),
    "tiller.applyMerge": () => this.applyMerge(this.mergeFolderOf(vscode.window.activeTextEditor?.document)),

    "tiller.askToUpdate": async ({ sessionId }: Conflict) => {
      const own = this.changes.require(sessionId);
      await saveWorktreeFiles((await own.read()).session);
      await whileBusy(this.server.request("diff/update", { sessionId }));
      own.dismiss();
    },
  };

  constructor(
    private readonly server: Server,
    private readonly changes: Changes,
    private readonly decisions: Decisions,
    storage: vscode.Uri,
  ) {
    super();
    this.folder = join(storage.fsPath, "merges");
    const announce = (): void =>
      setContext({ isMerging: Boolean(this.mergeFolderOf(vscode.window.activeTextEditor?.document)) });
    announce();
    this.own(
      vscode.window.onDidChangeActiveTextEditor(announce),
      vscode.workspace.onDidSaveTextDocument((document) => {
        const folder = this.mergeFolderOf(document);
        if (folder && !this.isApplying) this.offerToApply(folder, posix.basename(document.uri.path));
      }),
    );
  }

  /** The last file that is settled takes the rest of the stopped apply with it. */
  private async resolve(sessionId: string, resolution: Resolution, ofFile?: string[]): Promise<boolean> {
    const own = this.changes.require(sessionId);
    const { session, files } = await own.read(false);
    const isLast = own.stopped?.files.every(({ path }) => path === resolution.path);
    const wanted = new Set(own.stopped?.hunkIds ?? ofFile);
    const hunkIds = files
      .filter(({ path }) => isLast || path === resolution.path)
      .flatMap(({ hunks }) => hunks.map(({ hunkId }) => hunkId).filter((hunkId) => wanted.has(hunkId)));
    if (!hunkIds.length) throw new Error(t("{0} has just changed. Look at it again.", resolution.path));
    return this.decisions.decide("diff/apply", session, hunkIds, { resolutions: [resolution] });
  }

  private async openMerge({ sessionId, path }: Conflict): Promise<void> {
    const { latest, stopped } = this.changes.require(sessionId);
    const hunks = latest?.files.find((file) => file.path === path)?.hunks ?? [];
    const hunkIds = hunks.map(({ hunkId }) => hunkId).filter((hunkId) => stopped?.hunkIds.includes(hunkId));
    const { files } = await whileBusy(this.server.request("diff/conflicts", { sessionId, hunkIds, textsOf: path }));
    const { texts, version } = files[0] ?? {};
    if (!texts || !version) throw new Error(t("{0} has just changed. Look at it again.", path));

    // The same conflict gets the same folder, so a merge that was saved and closed goes on where it was left.
    const merge: Merge = { sessionId, path, version, hunkIds };
    const folder = join(this.folder, createHash("sha256").update(JSON.stringify(merge)).digest("hex").slice(0, 12));
    const copyOf = (name: string): vscode.Uri => vscode.Uri.file(join(folder, name, posix.basename(path)));
    if (!existsSync(join(folder, "merge.json"))) {
      const { marked: result, ...sides } = texts;
      for (const [name, text] of Object.entries({ ...sides, result })) {
        await mkdir(dirname(copyOf(name).fsPath), { recursive: true, mode: 0o700 });
        // The mark makes the editor read the copy as UTF-8, whatever its settings say.
        await writeFile(copyOf(name).fsPath, `\uFEFF${text}`);
      }
      await writeFile(join(folder, "merge.json"), JSON.stringify(merge));
    }

    if (!(await vscode.commands.getCommands()).includes(OPEN_MERGE_EDITOR)) {
      await vscode.window.showTextDocument(copyOf("result"));
      void inform(t("This editor has no merge editor. Resolve the marked conflicts in this copy, and save it."));
      return;
    }
    await vscode.commands.executeCommand(OPEN_MERGE_EDITOR, {
      base: copyOf("base"),
      input1: { uri: copyOf("agent"), title: t("Tiller's") },
      input2: { uri: copyOf("user"), title: t("Mine") },
      output: copyOf("result"),
    });
  }

  private offerToApply(folder: string, name: string): void {
    inform(t("Apply the merged {0} to your folder?", name), t("Apply Merge"))
      .then((answer) => (answer ? this.applyMerge(folder) : undefined))
      .catch(reportError);
  }

  private async applyMerge(folder: string | undefined): Promise<void> {
    if (!folder || !existsSync(folder) || this.isApplying) return;
    const { sessionId, path, version, hunkIds } = JSON.parse(
      await readFile(join(folder, "merge.json"), "utf8"),
    ) as Merge;
    const result = vscode.Uri.file(join(folder, "result", posix.basename(path)));
    const isResult = ({ input }: vscode.Tab): boolean =>
      input instanceof vscode.TabInputText && input.uri.fsPath === result.fsPath;
    const { activeTab } = vscode.window.tabGroups.activeTabGroup;
    const isInMergeEditor =
      activeTab && !isResult(activeTab) && this.mergeFolderOf(vscode.window.activeTextEditor?.document) === folder;
    this.isApplying = true;
    try {
      // The merge editor asks first if a conflict is not handled, and then saves the result and closes.
      if (
        isInMergeEditor &&
        !(await vscode.commands.executeCommand<{ successful: boolean }>(COMPLETE_MERGE)).successful
      )
        return;
      await vscode.workspace.textDocuments.find(({ uri, isDirty }) => isDirty && uri.fsPath === result.fsPath)?.save();
      const text = await readFile(result.fsPath, "utf8");
      if (!(await this.resolve(sessionId, { path, version, take: "text", text }, hunkIds))) return;
    } catch (error) {
      // The merged text exists nowhere else, so it stays in sight.
      await vscode.window.showTextDocument(result, { preview: false });
      throw error;
    } finally {
      this.isApplying = false;
    }
    await vscode.window.tabGroups.close(allTabs().filter(isResult));
    await rm(folder, { recursive: true, force: true });
  }

  private mergeFolderOf(document: vscode.TextDocument | undefined): string | undefined {
    const path = document?.uri.scheme === "file" ? document.uri.fsPath : "";
    const [name = ""] = path.startsWith(this.folder + sep) ? relative(this.folder, path).split(sep) : [];
    return name ? join(this.folder, name) : undefined;
  }
}
