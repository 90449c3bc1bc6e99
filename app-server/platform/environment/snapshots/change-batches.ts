// Reads what has changed since a snapshot, in batches of bounded size. Files that existed before come first, smallest
// first, so that new files never crowd the user's own out of the quota.

import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Uncovered } from "../../../../shared/protocol/file-changes";
import {
  MAX_FILE_BYTES,
  type FileContent,
  type ObservedChange,
  type SnapshotCall,
  type SnapshotChanges,
} from "../environment";
import { saveLargeFiles } from "../large-files";
import { foldersUpFrom } from "../paths";
import { versionOf } from "../text";
import type { IndexedFiles, ChangeCandidate } from "./indexed-files";
import type { KnownPermissions } from "./known-permissions";
import { contentAt, isReadable, statsIfAny } from "./safe-fs";

interface Context {
  call: SnapshotCall;
  home: string;
  takenAt: number;
  watchedUntil: number | undefined;
  indexed: IndexedFiles | undefined;
  permissions: KnownPermissions;
  uncovered: Uncovered[];
  hasLoss: boolean;
}

/** `cost` is the bytes that its two versions take in the store. */
type Sized = ChangeCandidate & { cost: number; isNew: boolean };

const MIB = 1024 * 1024;
const MAX_BATCH_FILES = 2000;
const MAX_BATCH_BYTES = 32 * MIB;
/** New files past these limits are not recorded. A restore leaves them in place, which loses nothing. */
const MAX_NEW_FILES = 50_000;
const MAX_NEW_BYTES = 128 * MIB;
const MAX_NAMED_LOSSES = 100;

export class ChangeBatches {
  private readonly left: Sized[];
  /** The versions of the earlier contents that have been read so far. */
  private readonly stored = new Set<string>();

  constructor(
    candidates: ChangeCandidate[],
    private readonly context: Context,
  ) {
    const sized = candidates.map((candidate): Sized => {
      const sizes = [candidate.size, statsIfAny(candidate.path)?.size ?? 0];
      const cost = sizes.reduce((sum, size) => sum + (size > MAX_FILE_BYTES ? 0 : size), 0);
      return { ...candidate, cost, isNew: "content" in candidate.before && !candidate.before.content };
    });
    this.left = this.withinLimits(sized.sort((a, b) => Number(a.isNew) - Number(b.isNew) || a.cost - b.cost));
  }

  async next(): Promise<SnapshotChanges> {
    const { indexed, uncovered, hasLoss } = this.context;
    let bytes = 0;
    const end = this.left.findIndex(({ cost }, index) => {
      bytes += cost;
      // A batch takes at least one file, however large.
      return index >= MAX_BATCH_FILES || (index > 0 && bytes > MAX_BATCH_BYTES);
    });
    const batch = this.left.splice(0, end < 0 ? this.left.length : end);
    const entries = batch.flatMap(({ before }) => ("entry" in before ? before.entry : []));
    const inIndex = await indexed?.snapshotGit.contents(entries);

    const changes: ObservedChange[] = [];
    for (const candidate of batch) {
      const change = await this.read(candidate, inIndex);
      if (change) changes.push(change);
    }
    return {
      changes,
      uncovered: shortened(uncovered.splice(0), this.context.call),
      hasLoss,
      hasMore: this.left.length > 0,
    };
  }

  private withinLimits(all: Sized[]): Sized[] {
    const { call, uncovered } = this.context;
    const total = { bytes: 0, newBytes: 0, newFiles: 0 };
    const kept: Sized[] = [];
    let newLeftOut = 0;
    for (const candidate of all) {
      const { path, cost, isNew } = candidate;
      total.bytes += cost;
      total.newBytes += isNew ? cost : 0;
      total.newFiles += Number(isNew);
      if (total.bytes <= call.maxBytes && total.newBytes <= MAX_NEW_BYTES && total.newFiles <= MAX_NEW_FILES)
        kept.push(candidate);
      else if (isNew) newLeftOut++;
      else uncovered.push({ subject: path, reason: "it changed, and its earlier content does not fit in the quota" });
    }
    if (newLeftOut)
      uncovered.push({ subject: call.folder, reason: `${newLeftOut} new files were too much to record, and stay` });
    return kept;
  }

  private async read(
    candidate: Sized,
    inIndex: Map<string, FileContent> | undefined,
  ): Promise<ObservedChange | undefined> {
    const { path, isNew, isCaseAlias } = candidate;
    const { uncovered, takenAt, watchedUntil } = this.context;
    const stats = statsIfAny(path);
    if (stats?.isFile() && !isReadable(path)) {
      uncovered.push({ subject: path, reason: "it cannot be read" });
      return undefined;
    }
    const before = await this.earlierContent(candidate, inIndex);
    const after = isCaseAlias ? null : await contentAt(path);
    if (before) this.stored.add(versionOf(before.bytes));
    // A file that is new here and older than the snapshot may be the only copy of one that was never stored.
    if (isNew && after && (stats?.birthtimeMs || takenAt) < takenAt - 1 && !this.stored.has(versionOf(after.bytes))) {
      uncovered.push({ subject: path, reason: "it was moved here, and its earlier state is not stored" });
      return undefined;
    }
    const isLate = watchedUntil !== undefined && changedAt(path) > watchedUntil;
    return { path, before, after, ...(isLate && { isLate }) };
  }

  private async earlierContent(
    { path, size, before }: ChangeCandidate,
    inIndex: Map<string, FileContent> | undefined,
  ): Promise<FileContent | null> {
    const { home, call, permissions } = this.context;
    if ("content" in before) return before.content;
    if ("entry" in before) {
      const content = inIndex?.get(before.entry.path);
      return content ? { ...content, ...permissions.of(path, content.mode) } : null;
    }
    const { copy, mode } = before;
    const [large] =
      size > MAX_FILE_BYTES ? await saveLargeFiles(home, { ...call, paths: [copy] }, { immutable: true }) : [];
    return { ...(large ?? { bytes: readFileSync(copy) }), mode, ...permissions.of(path, mode) };
  }
}

/** When the path last changed. For a deleted file, that is the change time of the nearest folder that still exists. */
function changedAt(path: string): number {
  const nearest = [path, ...foldersUpFrom(dirname(path))].map(statsIfAny).find(Boolean);
  return nearest?.ctimeMs ?? 0;
}

function shortened(uncovered: Uncovered[], { folder }: SnapshotCall): Uncovered[] {
  const more = uncovered.length - MAX_NAMED_LOSSES;
  if (more <= 0) return uncovered;
  return [
    ...uncovered.slice(0, MAX_NAMED_LOSSES),
    { subject: folder, reason: `${more} more files cannot be restored` },
  ];
}
