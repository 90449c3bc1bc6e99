import * as vscode from "vscode";
import { checkpointIdOf, type RestoreScope } from "../../shared/features/checkpoints/protocol";
import type { Message } from "../../shared/protocol/turn";
import { attachAgain } from "../chat/attachments";
import type { RewindRequest } from "../chat/messages";
import { DisposableStore } from "../disposable-store";
import { editorAttachments } from "../editor/mentions";
import { t } from "../l10n";
import type { Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { FollowedSession } from "../sessions/followed-session";
import { formatTime } from "../tree-items";

const SCHEME = "tiller-checkpoint";
const DIFF_TITLE = t("What a restore would change");

interface OpenPreview {
  request: RewindRequest;
  resolve: (scope: RestoreScope | undefined) => void;
}

/** Starts a rewind to a checkpoint. The session's chat shows the preview, from which the user restores. */
export class Rewind extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  private readonly previews = new WeakMap<FollowedSession, OpenPreview>();

  readonly commands: Commands = {
    "tiller.showRestoreDiff": showDiff,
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

  requestOf(session: FollowedSession): RewindRequest | null {
    return this.previews.get(session)?.request ?? null;
  }

  /** Returns the scope that the user has restored, if any. */
  async ask(
    checkpointId: string,
    question: string,
    offered: RestoreScope[] = ["both", "files", "conversation"],
  ): Promise<RestoreScope | undefined> {
    const session = this.current.active;
    const sessionId = session.id;
    this.close(session);
    const switched = session.onDidUpdate(() => session.id !== sessionId && this.close(session));
    await vscode.commands.executeCommand("tiller.openChat");
    return new Promise<RestoreScope | undefined>((resolve) => {
      this.previews.set(session, { request: { checkpointId, question, offered }, resolve });
      this.changed.fire();
    }).finally(() => void switched.dispose());
  }

  close(session: FollowedSession, restored?: RestoreScope): void {
    this.previews.get(session)?.resolve(restored);
    if (!this.previews.delete(session)) return;
    this.changed.fire();
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    void vscode.window.tabGroups.close(tabs.filter(({ label }) => label.startsWith(DIFF_TITLE)));
  }

  /**
   * Rewinds, and sends an edited message. The old conversation stays as a branch. Returns false if the user cancels.
   */
  async resend(seq: number, message: Message, text: string): Promise<boolean> {
    const session = this.current.active;
    const { sessionId } = await session.require();
    const attached = await attachAgain(this.server, message);
    const question = t("Go back to before this message, and send the new one?");
    const scope = await this.ask(checkpointIdOf(sessionId, seq), question, ["both", "conversation"]);
    if (!scope) return false;
    return session.send(text, [...(await editorAttachments(text)), ...attached], { readsMentions: true });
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
    if (!rows.length) throw new Error(t("This chat has no checkpoint yet. Tiller saves one before each message."));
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

async function showDiff({ checkpointId, paths }: { checkpointId: string; paths: string[] }): Promise<void> {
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
  await vscode.commands.executeCommand("vscode.changes", DIFF_TITLE, resources);
}
