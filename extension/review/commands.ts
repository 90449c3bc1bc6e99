import { posix } from "node:path";
import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/protocol/diff";
import { count, describeLines } from "../../shared/state/wording";
import { confirm } from "../notify";
import type { Server } from "../server/server";
import { unsavedPaths } from "../workspace";
import type { Changes, ChangeSet } from "./changes";
import { sidesOf } from "./diff-documents";

const MAX_LISTED_FILES = 10;

export function reviewCommands(server: Server, changes: Changes): Record<string, (file: ChangedFile) => Promise<void>> {
  function withChanges(act: (changes: ChangeSet) => Promise<unknown>): () => Promise<void> {
    return async () => {
      const latest = await changes.read();
      if (latest.files.length) await act(latest);
      else void vscode.window.showInformationMessage("This session has no changes waiting.");
    };
  }

  return {
    "tiller.reviewChanges": withChanges(review),

    async "tiller.reviewFile"(file) {
      if (changes.latest) await review({ ...changes.latest, files: [file] });
    },

    "tiller.applyAll": withChanges(async ({ session: { sessionId, turn }, files }) => {
      const question = `Apply the changes to ${count(files.length, "file")} in your folder?`;
      const note = `${turn ? "Tiller is still working. " : ""}Your own edits are kept. Nothing is staged or committed.`;
      if (!(await confirm(question, `${listOf(files)}\n\n${note}`, "Apply"))) return;
      // What the agent changes while the dialog is open has not been agreed to.
      const hunkIds = files.flatMap(({ hunks }) => hunks.map(({ hunkId }) => hunkId));
      await server.request("diff/apply", { sessionId, confirm: true, hunkIds, unsavedPaths: unsavedPaths() });
    }),

    "tiller.discardAll": withChanges(async ({ session: { sessionId }, files }) => {
      const question = `Discard Tiller's changes to ${count(files.length, "file")}?`;
      if (!(await confirm(question, `${listOf(files)}\n\nYour own files stay as they are.`, "Discard"))) return;
      await server.request("diff/discard", { sessionId, confirm: true });
    }),
  };
}

async function review({ session: { sessionId, title }, files }: ChangeSet): Promise<void> {
  const [first] = files;
  if (first && files.length === 1) {
    const name = `${posix.basename(first.path)} (Tiller's changes)`;
    return vscode.commands.executeCommand("vscode.diff", ...sidesOf(sessionId, first), name);
  }
  const resources = files.map((file) => {
    const [before, after] = sidesOf(sessionId, file);
    return [after, file.before ? before : undefined, file.after ? after : undefined];
  });
  return vscode.commands.executeCommand("vscode.changes", `Tiller: ${title}`, resources);
}

function listOf(files: ChangedFile[]): string {
  const lines = files.slice(0, MAX_LISTED_FILES).map((file) => {
    return `${file.path} (${file.status === "modified" && !file.binary ? describeLines(file) : file.status})`;
  });
  const others = files.length - lines.length;
  return [...lines, ...(others ? [`and ${others} more`] : [])].join("\n");
}
