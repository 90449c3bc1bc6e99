import type { Uncovered } from "../../../shared/protocol/checkpoint";
import { messageOf } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import { ownerOf } from "../../../shared/state/session";
import { startOf } from "../../../shared/state/wording";
import type { RunningCall } from "../../core/agent/step";
import { subjectOfAccess } from "../../core/approvals/access";
import type { Side } from "../../core/files/merge";
import { halfQuota, loadImage, record } from "../../core/files/records";
import { hasEffect } from "../../core/files/rewrite";
import type { Services } from "../../core/services";
import type { ToolResult } from "../../core/tools/tool";
import type { ContentChange } from "../../platform/environment/environment";
import { projectRoot, within } from "../../platform/environment/paths";
import { serverLog } from "../../platform/server-log";

/** The time between two snapshots, around one call. */
interface Bracket {
  state: SessionState;
  callId: string;
  subject: string;
  startedAt: number;
  revision: number;
  snapshots: { folder: string; snapshotId: string }[];
  uncovered: Uncovered[];
  /** The files that the command names as written. */
  written: string[];
  /** Other sessions' calls in the same folders at the same time. */
  overlaps: Bracket[];
  /** What the user has saved meanwhile. */
  saves: Map<string, KnownWrite>;
}

interface KnownWrite {
  at: number;
  content: Side | undefined;
}

/** Of another session's records, as many as it can have made during one command. */
const RECENT_RECORDS = 200;

/** Records what calls change: exactly for a file tool, and by snapshots for all else. */
export class Recorder {
  private readonly open = new Set<Bracket>();
  /** By session. A bracket closes while the model reads the call's result. */
  private readonly closing = new Map<string, Promise<void>>();
  /** By folder. */
  private readonly warmUps = new Map<string, Promise<unknown>>();

  constructor(private readonly services: Services) {}

  settled(sessionId: string): Promise<void> | undefined {
    return this.closing.get(sessionId);
  }

  warmUp(state: SessionState): void {
    const environment = this.services.environments[state.environment];
    for (const folder of watchedFolders(state).filter((folder) => !this.warmUps.has(folder))) {
      const taken = this.snapshot(state, folder, []).then((snapshotId) => environment.dropSnapshot({ snapshotId }));
      // A failure comes again with the first command, where it is shown.
      this.warmUps.set(
        folder,
        taken.catch(() => undefined),
      );
    }
  }

  async around(running: RunningCall, isWatched: boolean, run: () => Promise<ToolResult>): Promise<ToolResult> {
    const { step, call, context } = running;
    const { sessionId } = step.state;
    await this.settled(sessionId);
    context.beforeWrite = async (change) => {
      const uncovered = [{ subject: change.path, reason: "it was edited as a notebook with unsaved changes" }];
      const known = "after" in change ? { changes: [change] } : { changes: [], uncovered };
      await record(this.services, ownerOf(step.state), { origin: "captured", callId: call.callId, ...known });
    };
    if (!isWatched) return run();

    const bracket = await this.begin(running);
    try {
      step.signal.throwIfAborted();
      return await run();
    } finally {
      const closing = this.end(bracket)
        .catch((error: unknown) => serverLog(`Cannot record what ${call.callId} changed`, error))
        .finally(() => this.closing.delete(sessionId));
      this.closing.set(sessionId, closing);
    }
  }

  async noteSave(given: string): Promise<void> {
    if (!this.open.size) return;
    const { local } = this.services.environments;
    const [brackets, at] = [[...this.open], Date.now()];
    const { path } = await local.resolve({ from: given, path: given });
    const content = await local.readFile({ path }).catch(() => undefined);
    for (const { saves } of brackets) saves.set(path, { at, content });
  }

  private async begin({ step: { state }, call: { callId, name }, access }: RunningCall): Promise<Bracket> {
    const folders = watchedFolders(state);
    const written =
      access?.kind === "execute" ? access.files.flatMap(({ path, isWritten }) => (isWritten ? path : [])) : [];
    const outside = written.filter(
      (path) => !path.startsWith("/dev/") && folders.every((folder) => within(folder, path) === undefined),
    );
    const bracket: Bracket = {
      ...{ state, callId, subject: startOf(access ? subjectOfAccess(access, state.workDir) : name) },
      ...{ startedAt: Date.now(), revision: await this.services.store.revision(), snapshots: [], saves: new Map() },
      ...{ written, overlaps: [] },
      uncovered: outside.map((subject) => ({ subject, reason: "it is outside the workspace" })),
    };
    await this.services.log.append(ownerOf(state), () => [
      { type: "files.watching", callId, subject: bracket.subject },
    ]);
    for (const other of this.open) {
      if (!watchedFolders(other.state).some((folder) => folders.includes(folder))) continue;
      other.overlaps.push(bracket);
      bracket.overlaps.push(other);
    }
    this.open.add(bracket);
    for (const folder of folders) {
      try {
        await this.warmUps.get(folder);
        this.warmUps.set(folder, Promise.resolve());
        bracket.snapshots.push({ folder, snapshotId: await this.snapshot(state, folder, written) });
      } catch (error) {
        bracket.uncovered.push(missed(folder, error));
      }
    }
    return bracket;
  }

  private async end(bracket: Bracket): Promise<void> {
    const { state, callId, subject, snapshots, uncovered } = bracket;
    const environment = this.services.environments[state.environment];
    const looks = snapshots.map(({ folder, snapshotId }) =>
      environment
        .changesSince({ snapshotId })
        .catch((error: unknown) => ({ changes: [], uncovered: [missed(folder, error)] })),
    );
    const seen = await Promise.all(looks).finally(() => this.open.delete(bracket));
    const isNamedBy = ({ written }: Bracket, path: string): boolean =>
      written.some((name) => within(name, path) !== undefined);
    const running = bracket.overlaps.splice(0).filter((other) => this.open.has(other));
    const changes = await this.withoutOthers(
      bracket,
      seen
        .flatMap((look): ContentChange[] => look.changes)
        .filter(({ path }) => isNamedBy(bracket, path) || !running.some((other) => isNamedBy(other, path))),
    );
    if (running.length && changes.some(({ path }) => !isNamedBy(bracket, path)))
      uncovered.push({
        subject,
        reason: "another session's command ran with it, and their changes cannot be told apart",
      });
    uncovered.push(...seen.flatMap((look) => look.uncovered));
    if ((await this.services.log.state(state.sessionId)).background.some((command) => command.callId === callId))
      uncovered.push({ subject, reason: "it went on in the background" });
    await record(this.services, ownerOf(state), { origin: "observed", callId, changes, uncovered });
  }

  /** What is known to be someone else's write, or is recorded already, is where the call's own change begins. */
  private async withoutOthers(bracket: Bracket, changes: ContentChange[]): Promise<ContentChange[]> {
    const { store } = this.services;
    const paths = new Set(changes.map(({ path }) => path));
    const known = new Map([...bracket.saves].filter(([path]) => paths.has(path)));
    for (const subject of known.keys()) bracket.uncovered.push({ subject, reason: "you saved it while a command ran" });

    for (const { state } of paths.size ? await store.sessions({ afterRevision: bracket.revision }) : []) {
      for (const { at, origin, changes } of await store.latestOfType(
        state.sessionId,
        "files.changed",
        RECENT_RECORDS,
      )) {
        if (at < bracket.startedAt || (origin === "observed" && state.sessionId === bracket.state.sessionId)) continue;
        for (const { path, after } of changes) {
          if (!paths.has(path) || at <= (known.get(path)?.at ?? 0)) continue;
          known.set(path, { at, content: await loadImage(store, state.sessionId, after) });
        }
      }
    }
    const own = changes.flatMap((change) => {
      const before = known.has(change.path) ? known.get(change.path)?.content : change.before;
      return before === undefined ? [] : { ...change, before };
    });
    return own.filter(hasEffect);
  }

  private async snapshot(state: SessionState, folder: string, include: string[]): Promise<string> {
    if ((await this.services.settings.user()).settings.checkpoints?.commands === false)
      throw new Error("The setting checkpoints.commands is off.");
    const environment = this.services.environments[state.environment];
    const root = await projectRoot(environment, folder);
    const project = root === state.worktree?.path ? state.worktree.repository : root;
    return environment.takeSnapshot({ folder, root, project, include, maxBytes: await halfQuota(this.services) });
  }
}

function watchedFolders({ workDir, roots, lineage, worktree, cwd }: SessionState): string[] {
  // An agent that was given a subfolder can still reach the rest.
  const all = [...new Set([lineage ? (worktree?.path ?? cwd) : workDir, ...roots])];
  return all.filter((folder) => !all.some((outer) => within(outer, folder)));
}

function missed(folder: string, error: unknown): Uncovered {
  return {
    subject: folder,
    reason: `what commands changed there is not known. ${messageOf(error).replace(/\.$/, "")}`,
  };
}
