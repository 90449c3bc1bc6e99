import { messageOf } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import { ownerOf } from "../../../../shared/state/session";
import { firstOf, startOf } from "../../../../shared/state/wording";
import type { RunningCall } from "../../../core/agent/step";
import { subjectOfAccess, unsavedOf } from "../../../core/approvals/access";
import { halfQuota, recordFileChanges } from "../../../core/files/records";
import type { Services } from "../../../core/services";
import { ToolError, type ToolResult } from "../../../core/tools/tool";
import type { SnapshotCall, TakenSnapshot } from "../../../platform/environment/environment";
import { displayPath, projectRoot, within } from "../../../platform/environment/paths";
import { serverLog } from "../../../platform/server-log";
import { uncoveredFolder, type Observation } from "./observation";
import { needsRecovery, recordOrPostpone, recoverFiles } from "./recovery";
import { planWatch, watchedFolders, type WatchPlan } from "./watch-plan";

/** Records what calls change: exactly for a file tool, and by snapshots for all else. */
export class Recorder {
  private readonly open = new Set<Observation>();
  /** The recording in progress for each session. A call's changes are recorded while the model reads its result. */
  private readonly closing = new Map<string, Promise<void>>();
  /** The first snapshot of each folder, which is taken early because it is slow. */
  private readonly warmUps = new Map<string, Promise<unknown>>();
  /** The runners that have already checked for changes that a killed process left unrecorded. */
  private readonly recovered = new WeakSet<RunningCall["step"]["runner"]>();

  constructor(private readonly services: Services) {}

  settled(sessionId: string): Promise<void> | undefined {
    return this.closing.get(sessionId);
  }

  warmUp(state: SessionState): void {
    const { environment } = this.services;
    for (const folder of watchedFolders(state).filter((folder) => !this.warmUps.has(folder))) {
      const taken = this.snapshot(state, folder, { include: [], atRisk: [] });
      // A failure is ignored here, because it recurs with the first command and is shown then.
      this.warmUps.set(
        folder,
        taken.then(({ snapshotId }) => environment.dropSnapshot({ snapshotId })).catch(() => undefined),
      );
    }
  }

  async warmUpsEnded(): Promise<void> {
    await Promise.all(this.warmUps.values());
  }

  async around(running: RunningCall, isWatched: boolean, run: () => Promise<ToolResult>): Promise<ToolResult> {
    const { step, call, context, access } = running;
    const { state } = step;
    await this.settled(state.sessionId);
    await this.recover(running);
    context.beforeWrite = (changes) =>
      recordFileChanges(this.services, ownerOf(state), { origin: "captured", callId: call.callId, changes });
    if (!isWatched) return run();

    const plan = await planWatch(running);
    const { observation, unsaved } = await this.begin(running, plan, false);
    const startedAt = performance.now();
    try {
      step.signal.throwIfAborted();
      // The user has approved a loss that was known beforehand. A loss that shows only now has no approval.
      if (unsaved.length && !unsavedOf(access).length) {
        const names = firstOf(
          unsaved.map((path) => displayPath(state.workDir, path)),
          5,
        ).join(", ");
        throw new ToolError(
          `Not run: it would destroy ${names}, and no copy could be saved first. Tell the user, who may have to free some disk space.`,
        );
      }
      return await run();
    } finally {
      observation.durationMs = performance.now() - startedAt;
      this.close(observation, () => this.followInBackground(running, plan));
    }
  }

  async noteSave(given: string): Promise<void> {
    if (!this.open.size) return;
    const { environment } = this.services;
    const observations = [...this.open];
    const at = Date.now();
    const { path } = await environment.resolve({ from: given, path: given });
    const content = await environment.readFile({ path }).catch(() => undefined);
    for (const { saves } of observations) saves.set(path, { at, content });
  }

  private async recover({ step: { runner, state } }: RunningCall): Promise<void> {
    const { services } = this;
    const ownerId = ownerOf(state);
    if (this.recovered.has(runner)) return;
    this.recovered.add(runner);
    if (await needsRecovery(services, ownerId))
      await services.locks.run(ownerId, () => recoverFiles(services, ownerId));
  }

  /** `unsaved` are the files that the command is known to destroy, and of which there is no copy. */
  private async begin(
    { step: { state }, call: { callId, name }, access }: RunningCall,
    { folders, written, atRisk, evidence }: WatchPlan,
    isInBackground: boolean,
  ): Promise<{ observation: Observation; unsaved: string[] }> {
    const { store, log, hosts, environment } = this.services;
    const subject = startOf(access ? subjectOfAccess(access, state.workDir) : name);
    const observation: Observation = {
      state,
      callId,
      subject,
      seq: 0,
      startedAt: Date.now(),
      revision: await store.revision(),
      snapshots: [],
      evidence,
      isInBackground,
      uncovered: [],
      overlaps: new Set(),
      saves: new Map(),
    };
    this.register(observation);

    // A path outside every folder is included in the first folder's snapshot.
    const folderOf = (path: string): string | undefined => folders.find((folder) => within(folder, path) !== undefined);
    const unsaved: string[] = [];
    for (const folder of folders) {
      const isHere = (path: string): boolean => (folderOf(path) ?? folders[0]) === folder;
      const named = { include: written.filter(isHere), atRisk: atRisk.filter(({ path }) => isHere(path)) };
      try {
        await this.warmUps.get(folder);
        this.warmUps.set(folder, Promise.resolve());
        const taken = await this.snapshot(state, folder, named);
        observation.snapshots.push({ folder, snapshotId: taken.snapshotId });
        unsaved.push(...taken.unsaved);
      } catch (error) {
        observation.uncovered.push(uncoveredFolder(folder, error));
        for (const { path } of named.atRisk)
          if ((await environment.resolve({ from: path, path })).kind !== "missing") unsaved.push(path);
      }
    }
    for (const path of written.filter((path) => !folderOf(path)))
      if (!(await environment.stamp({ path }).catch(() => null)))
        observation.uncovered.push({ subject: path, reason: "it is outside the workspace" });

    const { snapshots } = observation;
    const watching = {
      callId,
      subject,
      host: hosts.self,
      snapshots,
      named: evidence.named,
      ...(isInBackground && { isInBackground }),
    };
    try {
      observation.seq = (await log.append(ownerOf(state), () => [{ type: "files.watching", ...watching }])).state.seq;
    } catch (error) {
      this.unregister(observation);
      await Promise.all(snapshots.map(({ snapshotId }) => environment.dropSnapshot({ snapshotId })));
      throw error;
    }
    return { observation, unsaved };
  }

  private close(observation: Observation, first?: () => Promise<void>): void {
    const { state, callId } = observation;
    const closing: Promise<void> = Promise.resolve(this.settled(state.sessionId))
      .then(first)
      .catch((error: unknown) => {
        observation.uncovered.push({ subject: observation.subject, reason: messageOf(error) });
      })
      .then(() => recordOrPostpone(this.services, observation))
      .catch((error: unknown) => serverLog(`Cannot record what ${callId} changed`, error))
      .finally(() => {
        this.unregister(observation);
        if (this.closing.get(state.sessionId) === closing) this.closing.delete(state.sessionId);
      });
    this.closing.set(state.sessionId, closing);
  }

  /**
   * A command that outlives its call gets a second snapshot before the first is compared, so that no change is missed
   * in between.
   */
  private async followInBackground(running: RunningCall, plan: WatchPlan): Promise<void> {
    const { log } = this.services;
    const { sessionId } = running.step.state;
    const isOver = ({ background }: SessionState): boolean =>
      background.every(({ callId }) => callId !== running.call.callId);
    if (isOver(await log.state(sessionId))) return;
    const { observation } = await this.begin(running, plan, true);
    void log.until(sessionId, isOver).then(
      () => this.close(observation),
      () => this.unregister(observation),
    );
  }

  private register(observation: Observation): void {
    const folders = watchedFolders(observation.state);
    for (const other of observation.isInBackground ? [] : this.open) {
      if (other.isInBackground || !watchedFolders(other.state).some((folder) => folders.includes(folder))) continue;
      other.overlaps.add(observation);
      observation.overlaps.add(other);
    }
    this.open.add(observation);
  }

  private unregister(observation: Observation): void {
    this.open.delete(observation);
    for (const other of observation.overlaps) other.overlaps.delete(observation);
  }

  private async snapshot(
    state: SessionState,
    folder: string,
    named: Pick<SnapshotCall, "include" | "atRisk">,
  ): Promise<TakenSnapshot> {
    if ((await this.services.settings.user()).settings.checkpoints?.commands === false)
      throw new Error("The setting checkpoints.commands is off.");
    const { environment } = this.services;
    const root = await projectRoot(environment, folder);
    const project = root === state.worktree?.path ? state.worktree.repository : root;
    const maxBytes = await halfQuota(this.services);
    return environment.takeSnapshot({ folder, root, project, ...named, sessionId: ownerOf(state), maxBytes });
  }
}
