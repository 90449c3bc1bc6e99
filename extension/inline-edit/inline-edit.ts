import { basename } from "node:path";
import * as vscode from "vscode";
import type { SessionUpdate } from "../../shared/client/follow";
import type { SessionEvent } from "../../shared/protocol/events";
import { textOfParts } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { t, translateMessage } from "../l10n";
import { inform, reportError, shortened } from "../notify";
import type { SessionChanges } from "../review/session-changes";
import type { Server } from "../server/server";
import type { FollowedSession } from "../sessions/followed-session";

const REPLY_MS = 15_000;

/** The inline edits of one file, from the first request on. */
export class InlineEdit extends DisposableStore {
  private readonly changed = this.emitter();
  /** Fires when `isWorking` has changed. */
  readonly onDidChange = this.changed.event;
  private readonly finished = this.emitter();
  /** Fires when nothing waits for review any more. */
  readonly onDidFinish = this.finished.event;
  private readonly edited = this.emitter();
  readonly onDidEdit = this.edited.event;

  isWorking = false;
  isFinished = false;
  private endProgress: (() => void) | undefined;
  private hasEdited = false;
  private reply = "";

  constructor(
    private readonly server: Server,
    readonly session: FollowedSession,
    changes: SessionChanges,
    readonly file: vscode.Uri,
    /** False after a reload, when the user has heard how the earlier turns ended. */
    private isNew: boolean,
  ) {
    super();
    this.own(
      { dispose: () => this.endProgress?.() },
      session.onDidUpdate((update) => this.follow(update)),
      changes.onDidChange(() => {
        const { files, problem, session: asOf } = changes.latest ?? {};
        // A list that was loaded before the last edit is out of date.
        const isCurrent = asOf?.seq === session.state?.seq;
        this.isFinished = files?.length === 0 && !problem && isCurrent && !this.isWorking;
        if (this.isFinished) this.finished.fire();
      }),
    );
  }

  async stop(): Promise<void> {
    const sessionId = this.session.id;
    if (sessionId) await this.server.request("turn/cancel", { sessionId });
  }

  private follow(update: SessionUpdate | null): void {
    if (update?.type === "event") this.note(update.event);
    if (update?.type === "snapshot" && this.isNew) {
      // A quick turn, such as one that fails at once, can be over before the subscription begins.
      this.isNew = false;
      for (const event of update.snapshot.events) this.note(event);
    }
    const { turn, inbox = [], inboxHeld } = this.session.state ?? {};
    const isWorking = Boolean(turn) || (inbox.length > 0 && !inboxHeld);
    if (isWorking === this.isWorking) return;
    this.isWorking = isWorking;
    if (isWorking) this.showProgress();
    else this.endProgress?.();
    this.changed.fire();
  }

  private note(event: SessionEvent): void {
    if (event.type === "turn.started") this.hasEdited = false;
    if (event.type === "files.changed") this.hasEdited = true;
    if (event.type === "model.replied") this.reply = shortened(textOfParts(event.parts).trim());
    if (event.type === "turn.waitingForKey")
      this.offerChat(t("The inline edit needs an API key for {0}.", event.provider));
    if (event.type !== "turn.ended" || event.status === "cancelled") return;
    if (this.hasEdited && !event.error) this.edited.fire();
    if (event.error) this.offerChat(t("The inline edit failed. {0}", translateMessage(event.error.message)));
    else if (!this.hasEdited) this.offerChat(t("Tiller changed nothing. {0}", this.reply));
    // An edit speaks for itself, so its last sentence goes only to the status bar.
    else vscode.window.setStatusBarMessage(this.reply, REPLY_MS);
  }

  private showProgress(): void {
    const title = t("Tiller is editing {0}", basename(this.file.fsPath));
    const ended = new Promise<void>((resolve) => (this.endProgress = resolve));
    void vscode.window.withProgress(
      { title, location: vscode.ProgressLocation.Notification, cancellable: true },
      (_, token) => {
        token.onCancellationRequested(() => this.stop().catch(reportError));
        return ended;
      },
    );
  }

  private offerChat(text: string): void {
    const sessionId = this.session.id;
    inform(text, t("Open in Chat"))
      .then((pressed) => pressed && vscode.commands.executeCommand("tiller.openSession", { sessionId }))
      .catch(reportError);
  }
}
