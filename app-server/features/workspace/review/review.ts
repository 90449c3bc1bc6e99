import type { ChangedFile, ConflictingFile, Hunk } from "../../../../shared/features/review/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Draft, SessionEvent } from "../../../../shared/protocol/events";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { textHead } from "../../../../shared/util/truncate";
import { EXPIRED, loadImage, readRecords } from "../../../core/files/records";
import { mergeSteps, openerFor, requireNoConflict } from "../../../core/files/rewrite";
import { applyRewrites } from "../../../core/files/transaction";
import type { Services } from "../../../core/services";

export type Action = SessionEvent<"changes.applied" | "changes.kept" | "changes.discarded">;
export type ApplyChoice = Pick<Params<"diff/apply">, "hunkIds" | "unsavedPaths" | "resolutions">;
export type Round = SessionEvent<"comments.sent">;

/** The changes that await the user's decision, in place or in a worktree. Each action logs its own event. */
export interface Review {
  root: string;
  files(since?: Round): Promise<ChangedFile[]>;
  commits(): Promise<string[]>;
  read(path: string, contentId: string): Promise<Uint8Array>;
  apply(choice: ApplyChoice): Promise<Result<"diff/apply">>;
  conflicts(hunkIds: string[] | undefined, textsOf?: string): Promise<ConflictingFile[]>;
  discard(hunkIds: string[] | undefined): Promise<string[]>;
  /** `undone` is the event to log once the action is undone. */
  undo(action: Action, undone: Draft): Promise<void>;
  /** What a later review needs, to show only what has changed from now on. */
  markRound(): Promise<Pick<Round, "tree">>;
}

/** Takes one task of a landing out of the user's files, and returns the files that changed. */
export type UndoLanded = (landingId: string, sessionId: string) => Promise<string[]>;

export interface Chosen<Change> {
  change: Change;
  hunks: Hunk[];
  /** The file's other hunks. */
  rest: Hunk[];
}

const MAX_DROPPED_CHARACTERS = 8000;

/** Selects the hunks with these ids, or all hunks. It throws if an id is no longer among the changes. */
export function chooseHunks<Change extends { shown: ChangedFile }>(
  changes: Change[],
  hunkIds: string[] | undefined,
): Chosen<Change>[] {
  const wanted = new Set(hunkIds);
  const chosen = changes.flatMap((change) => {
    const hunks = new Set(change.shown.hunks.filter(({ hunkId }) => !hunkIds || wanted.delete(hunkId)));
    return hunks.size ? { change, hunks: [...hunks], rest: change.shown.hunks.filter((hunk) => !hunks.has(hunk)) } : [];
  });
  if (!wanted.size) return chosen;
  throw new TillerError(
    "conflict",
    "Nothing was done: the changes are no longer those you saw. Review them again.",
    [],
  );
}

/** Tells the model which hunks were discarded. Undefined if only whole files were, since their names say enough. */
export function describeDropped(chosen: Chosen<{ shown: ChangedFile }>[]): string | undefined {
  if (chosen.every(({ rest }) => !rest.length)) return undefined;
  const parts = chosen.flatMap(({ change: { shown }, hunks, rest }) =>
    rest.length
      ? hunks.map(({ newStart, lines }) => [`${shown.path}, at line ${newStart}:`, ...lines].join("\n"))
      : `${shown.path}: all changes`,
  );
  return textHead(parts.join("\n"), MAX_DROPPED_CHARACTERS);
}

/** Undoes the writes of one record, and keeps any edits made since. */
export async function revert(
  services: Services,
  state: SessionState,
  root: string,
  seq: number,
  completion: Draft[],
): Promise<void> {
  const { store, environment } = services;
  const [record] = await readRecords(store, state.sessionId, ["files.changed"], seq - 1);
  const changes = record?.changes ?? [];
  const open = await openerFor(
    environment,
    changes.map(({ path }) => path),
  );
  const rewrites = [];
  for (const { path, before, after } of changes) {
    const from = await loadImage(store, state.sessionId, after);
    const to = await loadImage(store, state.sessionId, before);
    rewrites.push(mergeSteps(await open(path), [{ from, to }], EXPIRED));
  }
  requireNoConflict(rewrites, root, "Nothing was undone.", "Undo your own change there first.");
  await applyRewrites(services, state, rewrites, { action: "undo", completion, dropFoldersSince: record?.at });
}
