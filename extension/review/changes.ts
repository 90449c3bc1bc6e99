import * as vscode from "vscode";
import type { SessionUpdate } from "../../shared/client/follow";
import { messageOf } from "../../shared/protocol/errors";
import type { Result } from "../../shared/protocol/methods";
import type { SessionState } from "../../shared/protocol/session";
import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { DisposableStore } from "../disposable-store";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { setContext } from "../workspace";
import { placeOf } from "./places";

export interface ChangeSet extends Result<"diff/get"> {
  session: SessionState;
  /** Only what has changed since the last comments, which can be read but not applied. */
  isSince: boolean;
  /** Why the files are not known. */
  problem?: string;
}

const MAY_CHANGE_FILES =
  /^(tool\.finished|turn\.ended|files\.changed|changes\.|checkpoint\.restored|worktree\.|comments\.)/;
/** Tools finish in bursts, and so do keys. */
const SETTLE_MS = 200;

/** The changes of the current session that wait for review. */
export class Changes extends DisposableStore {
  latest: ChangeSet | undefined;
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  private isSince = false;
  private timer: NodeJS.Timeout | undefined;
  private readonly mutex = new KeyedMutex();
  /** Files that have had changes, which the editor's own undo can bring back. */
  private readonly followed = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    // Where an apply would land depends on the branch, which the user may switch in a terminal.
    const head = vscode.workspace.createFileSystemWatcher("**/.git/HEAD");
    this.own(
      head,
      head.onDidChange(() => this.refreshSoon()),
      head.onDidCreate(() => this.refreshSoon()),
      current.onDidUpdate((update) => this.hear(update)),
      vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
        if (uri.scheme === "file" && placeOf(this.latest, uri)) this.followed.add(uri.fsPath);
        if (this.followed.has(uri.fsPath)) this.refreshSoon();
      }),
      vscode.workspace.onDidSaveTextDocument(() => this.refreshSoon()),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.latest?.files.length && this.refreshSoon()),
      { dispose: () => clearTimeout(this.timer) },
    );
  }

  /** The changes as they are now. Throws the reason if there can be none. */
  async read(isSince = this.isSince): Promise<ChangeSet> {
    const session = await this.current.require();
    this.isSince = isSince;
    const result = await this.server.request("diff/get", {
      sessionId: session.sessionId,
      since: isSince ? "comments" : undefined,
    });
    const changes = { ...result, session, isSince };
    if (session.sessionId === this.current.id && isSince === this.isSince) this.set(changes);
    return changes;
  }

  private hear(update: SessionUpdate | null): void {
    if (this.latest && this.latest.session.sessionId !== this.current.id) {
      this.isSince = false;
      this.followed.clear();
      this.set(undefined);
    }
    if (update?.type === "snapshot" || (update?.type === "event" && MAY_CHANGE_FILES.test(update.event.type)))
      this.refreshSoon();
  }

  /** Never more than one under way and one to come. */
  private refreshSoon(): void {
    this.timer ??= setTimeout(() => void this.mutex.run("refresh", () => this.refresh()), SETTLE_MS);
  }

  private async refresh(): Promise<void> {
    const session = this.current.state;
    this.timer = undefined;
    if (!session) return;
    try {
      await this.read();
    } catch (error) {
      const nothing = { files: [], commits: [], root: session.workDir, hasRound: false, isSince: false };
      if (session.sessionId === this.current.id) this.set({ session, ...nothing, problem: messageOf(error) });
    }
  }

  private set(changes: ChangeSet | undefined): void {
    this.latest = changes;
    setContext({
      hasChanges: Boolean(
        changes && (changes.files.length || changes.unattributed || changes.problem || changes.isSince),
      ),
      hasWorktree: Boolean(changes?.session.worktree),
      reviewScope: changes?.isSince ? "since" : changes?.hasRound ? "allOfRounds" : "all",
    });
    this.changed.fire();
  }
}
