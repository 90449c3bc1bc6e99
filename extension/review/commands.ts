import * as vscode from "vscode";
import type { ChangedFile, Hunk } from "../../shared/features/review/protocol";
import { isKind } from "../../shared/protocol/errors";
import { firstOf } from "../../shared/state/wording";
import { confirm, inform, whileBusy, type Commands } from "../notify";
import type { Server } from "../server/server";
import { t, tCount } from "../words";
import type { Changes, ChangeSet } from "./changes";
import { describeFile, describeSwitch } from "./changes-tree";
import { dropFinished, showAll, showFile } from "./diff-documents";
import { lineOf, placeOf } from "./places";
import type { UnattributedRow } from "./unattributed";

type Action = "diff/apply" | "diff/discard";

export function reviewCommands(server: Server, changes: Changes): Commands {
  function withChanges(act: (changes: ChangeSet) => Promise<unknown>, isSince = false): () => Promise<void> {
    return async () => {
      const latest = await whileBusy(changes.read(isSince));
      if (latest.files.length) await act(latest);
      else if (!isSince) void inform(t("This session has no changes waiting."));
    };
  }

  /** Each is a session and a branch that its user has agreed to apply it on. */
  const agreedBranches = new Set<string>();

  /** True unless the user's folder is on another branch than the work began from, and they back out. */
  async function confirmBranch({ session, switched }: ChangeSet, detail = ""): Promise<boolean> {
    const key = `${session.sessionId} ${switched?.to}`;
    if (!switched || (!detail && agreedBranches.has(key))) return true;
    if (!(await confirm(describeSwitch(switched), detail, t("Apply on {0}", switched.to)))) return false;
    agreedBranches.add(key);
    return true;
  }

  /** It names the hunks that were on show: what the agent has changed since has not been agreed to. */
  async function decide(method: Action, hunks: Hunk[], before = changes.latest, isConfirmed = false): Promise<void> {
    if (!before || !hunks.length) return;
    const { sessionId, worktree } = before.session;
    // The user may have switched branches in a terminal since the view was drawn.
    if (method === "diff/apply" && worktree && !isConfirmed && !(await confirmBranch(await changes.read()))) return;
    try {
      await whileBusy(server.request(method, { sessionId, confirm: true, hunkIds: hunks.map(({ hunkId }) => hunkId) }));
    } catch (error) {
      if (!isKind(error, "conflict") || !error.conflicts?.length || method !== "diff/apply" || !worktree) throw error;
      const list = firstOf(error.conflicts.map(({ path, reason }) => `${path}: ${reason}`)).join("\n");
      if (
        await confirm(t("Nothing was applied, as these changes clash with yours."), list, t("Ask the Agent to Update"))
      )
        await server.request("diff/update", { sessionId });
    } finally {
      await dropFinished(before, await changes.read());
    }
  }

  /** The hunks before and after the cursor, through all the files. */
  function aroundCursor(): { stops: { file: ChangedFile; hunk: Hunk }[]; index: number; isOn: boolean } {
    const { files = [] } = changes.latest ?? {};
    const editor = vscode.window.activeTextEditor;
    const here = editor && placeOf(changes.latest, editor.document.uri)?.file;
    const cursor = editor?.selection.active.line ?? 0;
    const stops = files.flatMap((file) => file.hunks.map((hunk) => ({ file, hunk })));
    const startOf = (hunk: Hunk): number => Math.min(lineOf(hunk), (editor?.document.lineCount ?? 1) - 1);
    const index = here
      ? stops.findLastIndex(({ file, hunk }) =>
          file === here ? startOf(hunk) <= cursor : files.indexOf(file) < files.indexOf(here),
        )
      : -1;
    const stop = stops[index];
    const isOn = Boolean(
      stop && stop.file === here && cursor <= Math.max(startOf(stop.hunk), stop.hunk.newStart + stop.hunk.newLines - 2),
    );
    return { stops, index, isOn };
  }

  async function step(direction: 1 | -1): Promise<void> {
    const { stops, index, isOn } = aroundCursor();
    const stop = stops.at(((direction < 0 && !isOn ? index : index + direction) + stops.length) % stops.length);
    const [editor, { latest }] = [vscode.window.activeTextEditor, changes];
    if (!stop || !latest) return void inform(t("This session has no changes waiting."));
    const [line, place] = [lineOf(stop.hunk), editor && placeOf(latest, editor.document.uri)];
    if (!editor || place?.file !== stop.file || place.side !== "after") return showFile(latest, stop.file, line);
    editor.selection = new vscode.Selection(line, 0, line, 0);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  /** A button passes its hunk, and a key nothing. */
  function onHunk(method: Action): (hunk?: Hunk) => Promise<void> {
    return async (hunk) => {
      const { stops, index, isOn } = aroundCursor();
      const meant = hunk ?? (isOn ? stops[index]?.hunk : undefined);
      if (!meant) throw new Error(t('The cursor is not on a change. Go to one with "Tiller: Next Change".'));
      await decide(method, [meant]);
    };
  }

  const applyAll = withChanges(async (latest) => {
    const { session, files } = latest;
    const question = t("Apply the changes to {0} in your folder?", tCount(files.length, "{0} file", "{0} files"));
    const note = [
      session.turn && t("Tiller is still working."),
      t("Your own edits are kept. Nothing is staged or committed."),
    ]
      .filter(Boolean)
      .join(" ");
    const detail = `${listOf(files)}\n\n${note}`;
    const isConfirmed = latest.switched
      ? await confirmBranch(latest, detail)
      : !session.worktree || (await confirm(question, detail, t("Apply")));
    if (isConfirmed) await decide("diff/apply", hunksOf(files), latest, true);
  });

  const discardAll = withChanges(async (latest) => {
    const { session, files } = latest;
    const which = tCount(files.length, "{0} file", "{0} files");
    const [verb, question, note] = session.worktree
      ? [t("Discard"), t("Discard Tiller's changes to {0}?", which), t("Your own files stay as they are.")]
      : [t("Undo"), t("Undo Tiller's changes to {0}?", which), t("Your own edits are kept.")];
    if (await confirm(question, `${listOf(files)}\n\n${note}`, verb))
      await decide("diff/discard", hunksOf(files), latest);
  });

  async function claim(row: UnattributedRow, owner: "agent" | "user"): Promise<void> {
    const paths = ("children" in row ? row.children : [row]).map(({ path }) => path);
    await server.request("diff/claim", { sessionId: changes.latest?.session.sessionId ?? "", paths, owner });
  }

  const applyFile = (file: ChangedFile): Promise<void> => decide("diff/apply", file.hunks);
  const discardFile = (file: ChangedFile): Promise<void> => decide("diff/discard", file.hunks);

  return {
    "tiller.reviewChanges": withChanges(async (latest) => {
      await vscode.commands.executeCommand("tiller.changes.focus", { preserveFocus: true });
      await showAll(latest);
    }),
    "tiller.reviewSince": withChanges(showAll, true),
    "tiller.reviewFile": (file: ChangedFile & { line?: number }) =>
      changes.latest && showFile(changes.latest, file, file.line),
    "tiller.nextChange": () => step(1),
    "tiller.previousChange": () => step(-1),
    "tiller.applyHunk": onHunk("diff/apply"),
    "tiller.discardHunk": onHunk("diff/discard"),
    "tiller.applyFile": applyFile,
    "tiller.discardFile": discardFile,
    "tiller.applyAll": applyAll,
    "tiller.discardAll": discardAll,
    // The same under the names that they have in place, as a menu's title cannot vary.
    "tiller.keepFile": applyFile,
    "tiller.undoFile": discardFile,
    "tiller.keepAll": applyAll,
    "tiller.undoAll": discardAll,

    "tiller.claimForAgent": (row: UnattributedRow) => claim(row, "agent"),
    "tiller.claimForUser": (row: UnattributedRow) => claim(row, "user"),

    async "tiller.takeBack"() {
      const { session } = await changes.read(false);
      await whileBusy(server.request("diff/undo", { sessionId: session.sessionId, confirm: true }));
    },
  };
}

function hunksOf(files: ChangedFile[]): Hunk[] {
  return files.flatMap(({ hunks }) => hunks);
}

function listOf(files: ChangedFile[]): string {
  return firstOf(files.map((file) => `${file.path} (${describeFile(file)})`)).join("\n");
}
