// Works out the commit of a session that works in place: the last commit, with the session's changes and no others.

import { join } from "node:path";
import PQueue from "p-queue";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { RecordedChange } from "../../../../shared/protocol/file-changes";
import type { SessionState } from "../../../../shared/protocol/session";
import { isSame, type Side } from "../../../core/files/merge";
import { loadImage, readRecords } from "../../../core/files/records";
import { openerFor } from "../../../core/files/rewrite";
import type { Services } from "../../../core/services";
import { Checkout, type PlacedEntry, type TreeEntry } from "../../../platform/environment/checkout";
import { displayPath, requireFolder, within } from "../../../platform/environment/paths";
import { separate, type Step } from "./separate";
import { inEndingsOf } from "./transfer";

const FILES_AT_ONCE = 8;
const FILES_A_BATCH = 200;

/** The files in git's folder that show an operation which a commit would conclude or disturb. */
const OPERATIONS = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

export interface CommitPlan {
  checkout: Checkout;
  gitFolder: string;
  branch: string;
  /** The last commit. It is empty on a branch that has none yet. */
  head: string;
  headTree: string;
  own: PlacedEntry[];
  /** The files in which the session's changes cannot be committed without some of the user's. */
  mixed: PlacedEntry[];
  /** The files that cannot be committed: git ignores them, or their content is not known. */
  skipped: string[];
  /** The files whose text was taken from an editor. */
  unsaved: string[];
}

type Change = RecordedChange & { seq: number; at: number; isUndo: boolean };

export async function planCommit(services: Services, state: SessionState): Promise<CommitPlan> {
  const { store, environment } = services;
  const repository = await openRepository(services, state);
  const { checkout, headTree } = repository;
  const changes = await changesByName(services, state, checkout.folder);
  const names = [...changes.keys()].sort();
  const { entries, visible } = await listFiles(checkout, headTree, names);
  const committed = await checkout.contentsOf(names.map((path) => ({ path, entry: entries.get(path) ?? null })));
  const open = await openerFor(
    environment,
    names.map((name) => join(checkout.folder, name)),
  );
  const lastCommit = ["log", "-1", "--format=%ct", "--no-show-signature", "--ignore-missing", "HEAD", "--"];
  const committedAt = Number(await checkout.value(lastCommit));
  const plan: CommitPlan = { ...repository, own: [], mixed: [], skipped: [], unsaved: [] };

  async function loadSteps(name: string): Promise<Step[] | undefined> {
    const steps = [];
    let previousAt = Infinity;
    for (const change of changes.get(name) ?? []) {
      const before = await loadImage(store, state.sessionId, change.before);
      const after = await loadImage(store, state.sessionId, change.after);
      if (before === undefined || after === undefined || before?.large || after?.large) return undefined;
      // Git records the time of a commit in whole seconds.
      steps.push({ before, after, mayFollowCommit: !change.isUndo && Math.floor(previousAt / 1000) <= committedAt });
      previousAt = change.at;
    }
    return steps;
  }

  async function planFile(path: string, index: number): Promise<void> {
    const { before: now, conflict, buffer } = await open(join(checkout.folder, path));
    const entry = entries.get(path);
    if (!now && !entry && !conflict) return;
    const old = await asWorkingFile(checkout, path, entry, committed[index] ?? null, now);
    if (!conflict && isSame(old.content, now)) return;
    const steps = (entry ?? visible.has(path)) && !conflict && !now?.large ? await loadSteps(path) : undefined;
    if (!steps) return void plan.skipped.push(path);
    const { content, isMixed } = separate(old.content, now, steps);
    const stored = await checkout.store(content, old.isFiltered ? path : undefined);
    if (stored?.id === entry?.id && stored?.mode === entry?.mode) return;
    plan[isMixed ? "mixed" : "own"].push({ path, entry: stored });
    if (buffer) plan.unsaved.push(path);
  }
  await new PQueue({ concurrency: FILES_AT_ONCE }).addAll(names.map((name, index) => () => planFile(name, index)));

  // A file that appeared as a mixed one was deleted may be that file renamed, with the user's lines in it.
  const deletions = plan.mixed.flatMap(({ path, entry }) => (entry ? [] : (changes.get(path)?.at(-1)?.seq ?? [])));
  const mayBeRenamed = ({ path }: PlacedEntry): boolean =>
    Boolean(changes.get(path)?.some(({ before, seq }) => !before && deletions.includes(seq)));
  const byPath = (a: PlacedEntry, b: PlacedEntry): number => (a.path < b.path ? -1 : 1);
  return {
    ...plan,
    own: plan.own.filter((file) => !mayBeRenamed(file)).sort(byPath),
    mixed: [...plan.mixed, ...plan.own.filter(mayBeRenamed)].sort(byPath),
    skipped: plan.skipped.sort(),
  };
}

export async function openRepository(
  { environment }: Services,
  { workDir }: SessionState,
): Promise<Pick<CommitPlan, "checkout" | "gitFolder" | "branch" | "head" | "headTree">> {
  const inner = new Checkout(environment, await requireFolder(environment, workDir));
  const top = await inner.value(["rev-parse", "--show-toplevel"]).catch((error: unknown) => {
    if (!isKind(error, "gitFailed") || !error.message.includes("not a git repository")) throw error;
    throw new TillerError("notGitRepository", `${workDir} is not in a git repository. Run \`git init\` there first.`);
  });
  const checkout = new Checkout(environment, (await environment.resolve({ from: workDir, path: top })).path);
  const gitFolder = await checkout.value(["rev-parse", "--absolute-git-dir"]);
  const inGitFolder = await environment.listFolder({ path: gitFolder });
  const [, operation] = Object.entries(OPERATIONS).find(([name]) => inGitFolder.includes(name)) ?? [];
  if (operation)
    throw new TillerError("conflict", `A ${operation} is in progress in your folder. Finish or abort it first.`, []);
  const head = await checkout.value(["rev-list", "--ignore-missing", "--no-walk", "HEAD", "--"]);
  const headTree = head
    ? await checkout.value(["rev-parse", `${head}^{tree}`])
    : await checkout.value(["hash-object", "-w", "-t", "tree", "--stdin"], { input: new Uint8Array() });
  const branch = (await checkout.value(["branch", "--show-current"])) || "HEAD";
  return { checkout, gitFolder, branch, head, headTree };
}

/**
 * A discard or a restore counts as a change too, which cancels an earlier one. Keeping a change makes no difference. A
 * discard that was undone is left out, since its undo writes nothing if the editor's own undo has come first.
 */
async function changesByName({ store }: Services, state: SessionState, root: string): Promise<Map<string, Change[]>> {
  const decisions = await store.eventsOfType(state.sessionId, ["changes.discarded", "changes.undone"]);
  const undone = new Set(decisions.map((event) => event.type === "changes.undone" && event.ofSeq));
  const discards = new Set(
    decisions.map((event) => event.type === "changes.discarded" && !undone.has(event.seq) && event.undoSeq),
  );
  const records = await readRecords(store, state.sessionId, ["files.changed"]);
  const byName = new Map<string, Change[]>();
  for (const { seq, at, origin, changes } of records.filter(
    ({ seq, origin }) => origin !== "review" || discards.has(seq),
  ))
    for (const change of changes.filter(({ path }) => within(root, path))) {
      const name = displayPath(root, change.path);
      const known = byName.get(name) ?? [];
      known.push({ ...change, seq, at, isUndo: origin === "review" || origin === "restore" });
      byName.set(name, known);
    }
  return byName;
}

/** The entries of `tree` at these paths, and the paths that are neither ignored nor in a nested repository. */
async function listFiles(
  checkout: Checkout,
  tree: string,
  names: string[],
): Promise<{ entries: Map<string, TreeEntry>; visible: Set<string> }> {
  const entries = new Map<string, TreeEntry>();
  const visible = new Set<string>();
  for (let start = 0; start < names.length; start += FILES_A_BATCH) {
    const batch = names.slice(start, start + FILES_A_BATCH).map((name) => `:(literal)${name}`);
    for (const line of await checkout.list(["ls-tree", "-z", tree, "--", ...batch])) {
      const [, mode = "", id = "", path] = /^(\d+) blob (\w+)\t([^]*)$/.exec(line) ?? [];
      if (path) entries.set(path, { mode, id });
    }
    const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ...batch];
    for (const path of await checkout.list(listing)) visible.add(path);
  }
  return { entries, visible };
}

/**
 * The committed file with the line endings of the user's, if git sees no difference between the two. `isFiltered` is
 * false for a file that was committed with CRLF, which `git add` would not convert either.
 */
async function asWorkingFile(
  checkout: Checkout,
  path: string,
  entry: TreeEntry | undefined,
  content: Side,
  now: Side,
): Promise<{ content: Side; isFiltered: boolean }> {
  const isStoredAs = async (side: Side, name?: string): Promise<boolean> =>
    (await checkout.store(side, name))?.id === entry?.id;
  const [converted] = inEndingsOf(now, content, null);
  if (converted !== content && (await isStoredAs(converted, path))) return { content: converted, isFiltered: true };
  const hasCrlf = content && Buffer.from(content.bytes).includes("\r\n");
  return { content, isFiltered: !hasCrlf || (await isStoredAs(content, path)) || !(await isStoredAs(content)) };
}
