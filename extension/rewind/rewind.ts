import * as vscode from "vscode";
import { checkpointIdOf, type RestoredFile, type RestoreScope } from "../../shared/features/checkpoints/protocol";
import type { Result } from "../../shared/protocol/methods";
import type { Message } from "../../shared/protocol/turn";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { firstOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { t, tCount } from "../l10n";
import { choose, inform, whileBusy, type Commands } from "../notify";
import { groupByCommand } from "../review/unattributed";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { formatTime } from "../tree-items";

const SCHEME = "tiller-checkpoint";
const SHOW_DIFF = t("Show Diff");
const CLAIM = t("Include Skipped Files…");
const BUTTONS: Record<RestoreScope, string> = {
  both: t("Restore Both"),
  files: t("Restore Files"),
  conversation: t("Rewind Chat"),
};
const EFFECTS: Record<RestoredFile["effect"], (path: string) => string> = {
  change: (path) => t("{0} will be reverted", path),
  delete: (path) => t("{0} will be deleted", path),
  create: (path) => t("{0} will be recreated", path),
};

/** Rewinds to a checkpoint: it previews the restore, asks for confirmation, and then restores. */
export class Rewind extends DisposableStore {
  readonly commands: Commands = {
    "tiller.rewind": () => this.pick(),
    "tiller.saveCheckpoint": async () => {
      const { sessionId } = await this.current.require();
      const label = await vscode.window.showInputBox({
        title: t("Save Checkpoint"),
        prompt: t("A name to find it by."),
      });
      if (label?.trim()) await this.server.request("checkpoint/save", { sessionId, label });
    },
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.own(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        async provideTextDocumentContent({ query }) {
          const { checkpointId, path, side } = JSON.parse(query) as {
            checkpointId: string;
            path: string;
            side: "now" | "restored";
          };
          return (await server.request("checkpoint/read", { checkpointId, path }))[side];
        },
      }),
    );
  }

  /** Returns the scope that the user chose, if any. */
  async ask(
    checkpointId: string,
    question: string,
    offered: RestoreScope[] = ["both", "files", "conversation"],
  ): Promise<RestoreScope | undefined> {
    const preview = await whileBusy(this.server.request("checkpoint/preview", { checkpointId }));
    const changed = preview.files.flatMap(({ path, conflict }) => (conflict ? [] : path));
    const paths = [...changed, ...(preview.staged ?? [])];
    const isAboutFiles = offered.join() !== "conversation";
    const scopes = paths.length ? offered : offered.filter((scope) => scope === "conversation" || offered.length === 1);
    const buttons = [
      ...scopes.map((scope) => BUTTONS[scope]),
      ...(changed.length && isAboutFiles ? [SHOW_DIFF] : []),
      ...(preview.unattributed && isAboutFiles ? [CLAIM] : []),
    ];
    const choice = await choose(question, describePreview(preview, offered), buttons);
    if (choice === CLAIM) {
      const { sessionId } = await this.current.require();
      await this.server.request("diff/claim", { sessionId, paths: preview.unattributed?.map(({ path }) => path) });
      return this.ask(checkpointId, question, offered);
    }
    if (choice === SHOW_DIFF) {
      await showDiff(checkpointId, changed);
      const again = await inform(t("This is what a restore would change."), t("Restore…"));
      return again ? this.ask(checkpointId, question, offered) : undefined;
    }
    const scope = scopes.find((one) => BUTTONS[one] === choice);
    if (scope)
      await whileBusy(this.server.request("checkpoint/restore", { checkpointId, scope, paths, confirm: true }));
    return scope;
  }

  /**
   * Rewinds, and sends an edited message. The old conversation stays as a branch. Returns false if the user cancels.
   */
  async resend(seq: number, { attachments }: Message, text: string): Promise<boolean> {
    const { sessionId } = await this.current.require();
    const attached = await Promise.all(attachments.map((attachment) => this.attachAgain(attachment)));
    const question = t("Go back to before this message, and send the new one?");
    const scope = await this.ask(checkpointIdOf(sessionId, seq), question, ["both", "conversation"]);
    if (!scope) return false;
    return this.current.send(text, attached);
  }

  private async attachAgain({ path, text, image, comment }: Message["attachments"][number]): Promise<Attachment> {
    if (!image) return { path, text: comment ? `${text}\n\n${comment}` : text };
    return { path, image: (await this.server.request("blob/read", { blobId: image.blobId })).base64 };
  }

  private async pick(): Promise<void> {
    const { sessionId } = await this.current.require();
    const { items, undoCheckpointId } = await this.server.request("checkpoint/list", { sessionId });
    const rows = items.toReversed().map(({ checkpointId, kind, label, at, isActive }) => ({
      checkpointId,
      label: kind === "named" ? label : t("Before: {0}", label),
      iconPath: new vscode.ThemeIcon(kind === "named" ? "bookmark" : "comment"),
      description: [formatTime(at), !isActive && t("rewound")].filter(Boolean).join(" · "),
    }));
    const undo = undoCheckpointId
      ? [
          {
            checkpointId: undoCheckpointId,
            label: t("Before the last restore"),
            iconPath: new vscode.ThemeIcon("redo"),
          },
        ]
      : [];
    const picked = await vscode.window.showQuickPick([...undo, ...rows], {
      title: t("Rewind to a Checkpoint"),
      placeHolder: t("You are asked before anything changes"),
    });
    if (picked) await this.ask(picked.checkpointId, t("Go back to “{0}”?", picked.label));
  }
}

function describePreview(preview: Result<"checkpoint/preview">, offered: RestoreScope[]): string {
  const { files, uncovered, messages, staged = [], stillApplied = [], unattributed = [] } = preview;
  const section = (heading: string, lines: string[]): string[] =>
    lines.length ? [[heading, ...firstOf(lines, 8)].join("\n")] : [];
  const restored = (coverage: RestoredFile["coverage"]): string[] =>
    files
      .filter((file) => file.coverage === coverage && !file.conflict)
      .map(({ path, effect }) => EFFECTS[effect](path));
  const fileSections = [
    ...(files.length ? [] : [t("No file would change.")]),
    ...section(t("Edited by Tiller:"), restored("captured")),
    ...section(t("Changed by its commands:"), restored("observed")),
    ...section(t("Staged in git again:"), staged),
    ...section(t("Restored only in the worktree. Your folder keeps these until you apply again:"), stillApplied),
    ...groupByCommand(unattributed).flatMap(({ command, children }) =>
      section(
        t("Changed while “{0}” ran, perhaps by you. Skipped:", command),
        children.map(({ path }) => path),
      ),
    ),
    ...section(
      t("Skipped because of a merge conflict:"),
      files.flatMap(({ path, conflict }) => (conflict ? `${path}: ${conflict}` : [])),
    ),
    ...section(
      t("Not covered:"),
      uncovered.map(({ subject, reason }) => `${subject}: ${reason}`),
    ),
    t("Your own edits are kept. Commits, dependencies and build output stay as they are."),
  ];
  const chatSections =
    messages && offered.join() !== "files"
      ? [
          t(
            "Rewinding the chat sets aside {0} of yours, with the replies.",
            tCount(messages, "{0} message", "{0} messages"),
          ),
        ]
      : [];
  return [...(offered.join() === "conversation" ? [] : fileSections), ...chatSections].join("\n\n");
}

async function showDiff(checkpointId: string, paths: string[]): Promise<void> {
  // The timestamp makes each URI new. The editor would otherwise show an earlier preview's cached text.
  const at = Date.now();
  const resources = paths.map((path) =>
    ["restored", "now", "restored"].map((side) =>
      vscode.Uri.from({
        scheme: SCHEME,
        path: `/${path.replace(/^\//, "")}`,
        query: JSON.stringify({ checkpointId, path, side, at }),
      }),
    ),
  );
  await vscode.commands.executeCommand("vscode.changes", t("What a restore would change"), resources);
}
