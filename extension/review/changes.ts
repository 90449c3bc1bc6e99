import * as vscode from "vscode";
import type { SessionUpdate } from "../../shared/client/follow";
import type { ChangedFile } from "../../shared/protocol/diff";
import { messageOf } from "../../shared/protocol/errors";
import type { EventType } from "../../shared/protocol/events";
import type { SessionState } from "../../shared/protocol/session";
import { Owner } from "../owner";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";

export interface ChangeSet {
  session: SessionState;
  files: ChangedFile[];
  /** Why the files are not known. */
  problem?: string;
}

const MAY_CHANGE_FILES: EventType[] = ["tool.finished", "turn.ended", "changes.applied", "changes.discarded"];
/** Tools finish in bursts, and each look at the worktree runs git. */
const SETTLE_MS = 200;

/** The unapplied changes of the current session, if it has a worktree. */
export class Changes extends Owner {
  latest: ChangeSet | undefined;
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.own(
      current.onDidUpdate((update) => this.hear(update)),
      // The user may edit the worktree's files too.
      vscode.workspace.onDidSaveTextDocument(() => this.refreshSoon()),
      { dispose: () => clearTimeout(this.timer) },
    );
  }

  /** The changes as they are now. Throws the reason if there can be none. */
  async read(): Promise<ChangeSet> {
    await this.server.client();
    if (!this.current.state) await this.current.resubscribe();
    const session = this.current.state;
    if (!session) throw new Error("No session is open. Send Tiller a message, or pick one under Sessions.");
    const { files } = await this.server.request("diff/get", { sessionId: session.sessionId });
    if (session.sessionId === this.current.id) this.set({ session, files });
    return { session, files };
  }

  private hear(update: SessionUpdate | null): void {
    if (this.latest && this.latest.session.sessionId !== this.current.id) this.set(undefined);
    if (update?.type === "snapshot" || (update?.type === "event" && MAY_CHANGE_FILES.includes(update.event.type))) {
      this.refreshSoon();
    }
  }

  private refreshSoon(): void {
    this.timer ??= setTimeout(() => void this.refresh(), SETTLE_MS);
  }

  private async refresh(): Promise<void> {
    const session = this.current.state;
    this.timer = undefined;
    if (!session?.worktree) return;
    try {
      await this.read();
    } catch (error) {
      if (session.sessionId === this.current.id) this.set({ session, files: [], problem: messageOf(error) });
    }
  }

  private set(changes: ChangeSet | undefined): void {
    this.latest = changes;
    this.changed.fire();
  }
}
