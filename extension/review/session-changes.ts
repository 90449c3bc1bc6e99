import * as vscode from "vscode";
import type { SessionUpdate } from "../../shared/client/follow";
import type { ConflictingFile } from "../../shared/features/review/protocol";
import { messageOf } from "../../shared/protocol/errors";
import type { Result } from "../../shared/protocol/methods";
import type { SessionState } from "../../shared/protocol/session";
import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { DisposableStore } from "../disposable-store";
import { isOnDisk } from "../editor/paths";
import type { Server } from "../server/server";
import type { FollowedSession } from "../sessions/followed-session";
import { changedFileAt } from "./diff-uris";

export interface ChangeSet extends Result<"diff/get"> {
  session: SessionState;
  /** True if the set holds only what changed since the last comments. Such a set can be read but not applied. */
  isSince: boolean;
  /** Why the changes could not be loaded. */
  problem?: string;
}

const MAY_CHANGE_FILES =
  /^(tool\.finished|turn\.ended|files\.changed|changes\.|check\.ran|checkpoint\.restored|worktree\.|comments?\.)/;
/** Refreshes are throttled, because tool results and keystrokes come in bursts. */
const THROTTLE_MS = 200;

/** The changes of one chat's session that wait for review. */
export class SessionChanges extends DisposableStore {
  latest: ChangeSet | undefined;
  /** An apply that conflicts have stopped: its hunks, and the files that still conflict. */
  stopped: { hunkIds: string[]; files: ConflictingFile[] } | undefined;
  /** Whether the last thing that the user did was to keep changes. */
  hasKept = false;
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  private isSince = false;
  private timer: NodeJS.Timeout | undefined;
  private readonly mutex = new KeyedMutex();
  /**
   * The files that have had changes under review. They stay watched, because the editor's undo can bring a change back.
   */
  private readonly watchedFiles = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly followed: FollowedSession,
  ) {
    super();
    // Where an apply would land depends on the branch, which the user may switch in a terminal.
    const head = vscode.workspace.createFileSystemWatcher("**/.git/HEAD");
    this.own(
      head,
      head.onDidChange(() => this.refreshSoon()),
      head.onDidCreate(() => this.refreshSoon()),
      followed.onDidUpdate((update) => this.onSessionUpdate(update)),
      vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
        if (!isOnDisk(uri)) return;
        if (changedFileAt(this.latest, uri)) this.watchedFiles.add(uri.fsPath);
        if (this.watchedFiles.has(uri.fsPath) || this.stopped || followed.state?.comments.length) this.refreshSoon();
      }),
      vscode.workspace.onDidSaveTextDocument(() => this.refreshSoon()),
      vscode.workspace.onDidDeleteFiles(() => this.refreshSoon()),
      vscode.workspace.onDidRenameFiles(() => this.refreshSoon()),
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (focused && this.latest?.files.length) this.refreshSoon();
      }),
      { dispose: () => clearTimeout(this.timer) },
    );
    if (followed.state) this.refreshSoon();
  }

  /** Loads the current changes from the server. Throws if no session is open, or if they cannot be loaded. */
  async read(isSince = this.isSince): Promise<ChangeSet> {
    const session = await this.followed.require();
    this.isSince = isSince;
    const result = await this.server.request("diff/get", {
      sessionId: session.sessionId,
      since: isSince ? "comments" : undefined,
    });
    const changes = { ...result, session, isSince };
    if (this.stopped && !isSince) await this.findConflicts(changes, this.stopped.hunkIds);
    if (session.sessionId === this.followed.id && isSince === this.isSince) this.set(changes);
    return changes;
  }

  /** Lists the conflicts of an apply of these hunks, for as long as there are any. Returns whether there are. */
  async showConflicts(hunkIds: string[]): Promise<boolean> {
    this.stopped = { hunkIds, files: [] };
    await this.read(false);
    return Boolean(this.stopped);
  }

  /** Hides the conflicts, and the offer to commit what was kept. */
  dismiss(): void {
    this.stopped = undefined;
    this.hasKept = false;
    this.changed.fire();
  }

  private async findConflicts({ session, files: changed }: ChangeSet, wanted: string[]): Promise<void> {
    const { stopped } = this;
    const listed = new Set(changed.flatMap(({ hunks }) => hunks.map(({ hunkId }) => hunkId)));
    const hunkIds = wanted.filter((hunkId) => listed.has(hunkId));
    // The changes are worth showing even if their conflicts cannot be listed. The next apply then says why.
    const { files } = await this.server
      .request("diff/conflicts", { sessionId: session.sessionId, hunkIds })
      .catch(() => ({ files: [] }));
    if (this.stopped?.hunkIds.join() === stopped?.hunkIds.join())
      this.stopped = files.length ? { hunkIds: wanted, files } : undefined;
  }

  private onSessionUpdate(update: SessionUpdate | null): void {
    if (this.latest && this.latest.session.sessionId !== this.followed.id) {
      this.isSince = false;
      this.stopped = undefined;
      this.hasKept = false;
      this.watchedFiles.clear();
      this.set(undefined);
    }
    const type = update?.type === "event" && update.event.type;
    if (type === "changes.kept") this.hasKept = true;
    if (type === "changes.undone" || (this.hasKept && (type === "turn.started" || type === "checkpoint.restored")))
      this.dismiss();
    if (update?.type === "snapshot" || (update?.type === "event" && MAY_CHANGE_FILES.test(update.event.type)))
      this.refreshSoon();
  }

  /** At most one refresh runs at a time, and at most one more waits. */
  private refreshSoon(): void {
    this.timer ??= setTimeout(() => void this.mutex.run("refresh", () => this.refresh()), THROTTLE_MS);
  }

  private async refresh(): Promise<void> {
    const session = this.followed.state;
    this.timer = undefined;
    if (!session) return;
    try {
      await this.read();
    } catch (error) {
      const empty = {
        files: [],
        commits: [],
        checks: [],
        changedTests: [],
        root: session.workDir,
        hasRound: false,
        isSince: false,
      };
      if (session.sessionId === this.followed.id) this.set({ session, ...empty, problem: messageOf(error) });
    }
  }

  private set(changes: ChangeSet | undefined): void {
    this.latest = changes;
    this.changed.fire();
  }
}
