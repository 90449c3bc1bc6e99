import type { ChangedFile, ConflictingFile, Hunk } from "../../../../shared/features/review/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { FileImage } from "../../../../shared/protocol/file-changes";
import type { Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { foldersOf } from "../../../../shared/state/session";
import { joinLines, linesOf, mergeLines } from "../../../core/files/lines";
import { haveLines, isSame, type Side } from "../../../core/files/merge";
import { isSameImage, loadImage, readRecords, saveImage, unattributedIn } from "../../../core/files/records";
import { mergeSteps, openerFor, requireNoConflict, type Rewrite } from "../../../core/files/rewrite";
import { applyRewrites } from "../../../core/files/transaction";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { displayPath, within } from "../../../platform/environment/paths";
import { imageIdOf } from "../../../platform/store/file-images";
import type { Store } from "../../../platform/store/store";
import { describeModes, hunksBetween, withHunkIds, withHunks } from "./hunks";
import { chooseHunks, describeDropped, revert, type Action, type ApplyChoice, type Review, type Round } from "./review";

/** `base` is a file without the agent's pending changes, and `head` is the file with them. */
export interface Baseline<Content = Side> {
  base: Content;
  head: Content;
}

interface Pending {
  shown: ChangedFile;
  base: Side;
  /** The file as the user has it now. */
  file: Rewrite;
}

/** The changes that a session has made in the user's own files, and that the user has neither kept nor undone. */
export class InPlaceReview implements Review {
  readonly root: string;

  constructor(
    private readonly services: Services,
    private readonly state: SessionState,
  ) {
    this.root = state.workDir;
  }

  async files(since?: Round): Promise<ChangedFile[]> {
    return (await this.pending(since)).map(({ shown }) => shown);
  }

  commits = async (): Promise<string[]> => [];
  conflicts = async (): Promise<ConflictingFile[]> => [];
  markRound = async (): Promise<object> => ({});

  async read(path: string, contentId: string): Promise<Uint8Array> {
    const [round] = await this.services.store.latestOfType(this.state.sessionId, "comments.sent", 1);
    for (const since of new Set([undefined, round])) {
      const [pending] = await this.pending(since, path);
      const side = [pending?.base, pending?.file.before].find((one) => one && imageIdOf(one.bytes) === contentId);
      if (side) return side.bytes;
    }
    const { store } = this.services;
    const unattributed = unattributedIn(await readRecords(store, this.state.sessionId, ["files.changed"]), this.root);
    const isListed = [...unattributed.values()].some(
      (file) => file.path === path && [file.before, file.after].includes(contentId),
    );
    const recorded = isListed && (await store.images.get(this.state.sessionId, contentId));
    if (recorded) return recorded;
    // The sides of a commit's preview are git's objects.
    const stored = await new Checkout(this.services.environment, this.root)
      .blob(contentId, path)
      .catch(() => undefined);
    if (stored) return stored;
    throw new TillerError("notFound", `${path} has changed since that was listed. Get the changes again.`);
  }

  async apply({ hunkIds }: ApplyChoice): Promise<Result<"diff/apply">> {
    const chosen = chooseHunks(await this.pending(), hunkIds);
    const paths = chosen.map(({ change }) => change.shown.path);
    const kept = chosen.map(({ change, hunks, rest }) => {
      const { path, before: head } = change.file;
      return { path, head, base: rest.length ? partOf(change, hunks, "base") : head };
    });
    if (kept.length)
      await this.services.log.append(this.state.sessionId, async (_, store) => [
        { type: "changes.kept", paths, baselines: await this.saveBaselines(store, kept) },
      ]);
    return { paths };
  }

  async discard(hunkIds: string[] | undefined): Promise<string[]> {
    const chosen = chooseHunks(await this.pending(), hunkIds);
    if (!chosen.length) return [];
    const left = chosen.map(({ change, rest }) => {
      const { base, file } = change;
      const head = rest.length ? partOf(change, rest, "head") : base;
      return { path: file.path, base, head, rewrite: mergeSteps(file, [{ from: file.before, to: head }]) };
    });
    const rewrites = left.map(({ rewrite }) => rewrite);
    requireNoConflict(rewrites, this.root, "Nothing was undone.", "Save it first.");
    const paths = chosen.map(({ change }) => change.shown.path);
    const baselines = await this.services.store.write((store) => this.saveBaselines(store, left));
    await applyRewrites(this.services, this.state, rewrites, {
      action: "discard",
      completion: [{ type: "changes.discarded", paths, dropped: describeDropped(chosen), baselines, undoSeq: 0 }],
      dropFoldersSince: this.state.createdAt,
    });
    return paths;
  }

  async undo(action: Action, undone: Draft): Promise<void> {
    const { services, state } = this;
    if ("undoSeq" in action && action.undoSeq) await revert(services, state, this.root, action.undoSeq, [undone]);
    else await services.log.append(state.sessionId, () => [undone]);
  }

  private async saveBaselines(
    store: Store,
    files: (Baseline & { path: string })[],
  ): Promise<Draft<"changes.kept">["baselines"]> {
    const { sessionId } = this.state;
    const baselines = [];
    for (const { path, base, head } of files) {
      const isSettled = isSame(base, head);
      baselines.push({
        path,
        base: await saveImage(store, sessionId, isSettled ? null : base),
        head: await saveImage(store, sessionId, isSettled ? null : head),
      });
    }
    return baselines;
  }

  private async pending(since?: Round, only?: string): Promise<Pending[]> {
    const { store, environment } = this.services;
    const found: Pending[] = [];
    const changed = await changeRunsOf(store, this.state, since);
    const open = await openerFor(environment, changed.keys());
    for (const [path, runs] of changed) {
      const name = displayPath(this.root, path);
      const known = name === (only ?? name) && (await this.baselineOf(runs));
      if (!known) continue;
      const file = await open(path);
      const base = withUserEdits(known, file.before);
      if (!file.conflict && !isSame(base, file.before))
        found.push({ shown: describe(name, base, file.before), base, file });
    }
    return found.sort((a, b) => (a.shown.path < b.shown.path ? -1 : 1));
  }

  /** A change whose content the quota has evicted counts as kept. */
  private async baselineOf(runs: Baseline<FileImage | null>[]): Promise<Baseline | undefined> {
    const load = (image: FileImage | null): Promise<Side | undefined> =>
      loadImage(this.services.store, this.state.sessionId, image);
    let known: Baseline | undefined;
    for (const run of runs) {
      const base = await load(run.base);
      const head = await load(run.head);
      known =
        base === undefined || head === undefined
          ? undefined
          : { base: known ? withUserEdits(known, base) : base, head };
    }
    return known;
  }
}

/** For each file, the runs of consecutive changes by the agent, since the user last kept or undid something there. */
async function changeRunsOf(
  store: Store,
  state: SessionState,
  since?: Round,
): Promise<Map<string, Baseline<FileImage | null>[]>> {
  const types = [
    "files.changed",
    "changes.kept",
    "changes.discarded",
    "changes.undone",
    "checkpoint.restored",
  ] as const;
  const events = await readRecords(store, state.sessionId, [...types], since?.seq);
  const restores = new Map(
    events.flatMap((event) => (event.type === "checkpoint.restored" ? [[event.undoSeq, event.toSeq]] : [])),
  );
  const decidedAt = new Map<string, number>();
  const undone = new Set(events.map((event) => event.type === "changes.undone" && event.ofSeq));
  const files = new Map<string, Baseline<FileImage | null>[]>();
  const folders = foldersOf(state);
  const isInWorkspace = (path: string): boolean => folders.some((folder) => within(folder, path) !== undefined);
  for (const event of events) {
    const decisions = "baselines" in event && !since && !undone.has(event.seq) ? event.baselines : undefined;
    for (const { path, base, head } of decisions ?? []) {
      files.set(path, base || head ? [{ base, head }] : []);
      decidedAt.set(path, event.seq);
    }
    if (event.type !== "files.changed" || event.origin === "review") continue;
    for (const { path, before, after } of event.changes) {
      // A command's change outside the workspace, such as to a log in /tmp, can be rewound but is not shown for review.
      if (event.origin !== "captured" && !files.has(path) && !isInWorkspace(path)) continue;
      // A restore undoes pending changes. One that goes back past the user's last decision counts as a new decision.
      if (event.origin === "restore" && (restores.get(event.seq) ?? -1) < (decidedAt.get(path) ?? since?.seq ?? 0)) {
        files.delete(path);
        decidedAt.set(path, event.seq);
        continue;
      }
      const runs = files.get(path) ?? [];
      const earlier = isSameImage(runs.at(-1)?.head, before) ? runs.pop() : undefined;
      runs.push({ base: earlier ? earlier.base : before, head: after });
      files.set(path, runs);
    }
  }
  return files;
}

/**
 * Returns the base with the user's own edits, from `head` to `now`, merged in. A change that the user has typed over is
 * theirs, and is no longer pending.
 */
export function withUserEdits({ base, head }: Baseline, now: Side): Side {
  if (isSame(head, now)) return base;
  if (!head || !now || isSame(base, now) || !haveLines([base ?? head, head, now])) return now;
  const regions = mergeLines(linesOf(head.bytes), linesOf(now.bytes), base ? linesOf(base.bytes) : [], {
    mayTouch: true,
  });
  const lines = regions.flatMap((region) => ("lines" in region ? region.lines : region.ours));
  const permissions = now.permissions === head.permissions ? (base ?? now).permissions : now.permissions;
  return {
    bytes: joinLines(lines, now.bytes),
    mode: now.mode === head.mode ? (base ?? now).mode : now.mode,
    permissions,
  };
}

/**
 * The base with only these hunks. `modeOf` picks the file mode, since a mode change stays pending until the last hunk
 * is decided.
 */
function partOf({ base, file: { before: head } }: Pending, hunks: Hunk[], modeOf: keyof Baseline): Side {
  return base && head && { bytes: withHunks(base.bytes, head.bytes, hunks), mode: { base, head }[modeOf].mode };
}

function describe(path: string, base: Side, head: Side): ChangedFile {
  const sides = [base, head].filter((side) => side !== null);
  const file = {
    path,
    before: base && imageIdOf(base.bytes),
    after: head && imageIdOf(head.bytes),
    modeChange: describeModes(base?.mode, head?.mode),
    binary: !haveLines(sides.filter(({ mode }) => mode !== "link")),
  };
  const [old = [], fresh = []] = [base, head].map((side) => (side && haveLines(sides) ? linesOf(side.bytes) : []));
  return withHunkIds(file, hunksBetween(old, fresh));
}
