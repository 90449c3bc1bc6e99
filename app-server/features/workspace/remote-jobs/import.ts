// An artifact becomes the changes in a worktree, and from there on it is reviewed like any other work.

import { join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { mergeSteps, openerFor, requireNoConflict } from "../../../core/files/rewrite";
import { applyRewrites } from "../../../core/files/transaction";
import type { Services } from "../../../core/services";
import { createSession } from "../../../core/sessions/create";
import { requireIdle } from "../../../core/sessions/guards";
import { Checkout } from "../../../platform/environment/checkout";
import { releaseObjects, removeIfClean, worktreeCreator } from "../worktrees";
import { basesOf, openProject, saveJobBase, type JobBase } from "./bases";
import { checkArtifact } from "./check";
import { entriesOf, nulSeparated, pathsBetween, treeWith } from "./trees";

type ReviewSession = SessionState & { worktree: Worktree };

export async function importArtifact(
  services: Services,
  params: Params<"job/import">,
  bytesOf: (path: string) => Uint8Array,
): Promise<Result<"job/import">> {
  const { jobId, artifact, title = jobId, anew } = params;
  const { user } = await openProject(services, params.cwd);
  const base = (await basesOf(services, user, jobId)).get(jobId);
  if (!base)
    throw new TillerError(
      "notFound",
      `${jobId} was not sent from ${user.folder}. Pull it in the project that it came from.`,
    );
  await checkArtifact(services.environment, user, base, artifact, bytesOf);

  const known = anew ? undefined : await reviewSessionOf(services, base);
  if (!known && !artifact.files.length) return { sessionId: null, paths: [] };
  const tree = await treeWith(user, base.base, artifact.files, bytesOf);
  const logImport = async ({ sessionId, worktree }: ReviewSession, paths: string[]): Promise<Result<"job/import">> => {
    if (!paths.length) return { sessionId, paths };
    await stageIgnoredFiles(new Checkout(services.environment, worktree.path), paths);
    await user.hold(worktree.branch, tree);
    await services.log.append(sessionId, () => [
      { type: "artifact.imported", jobId, artifactId: artifact.artifactId, tree, paths },
      { type: "notice.added", text: `The changes of ${jobId} were pulled from the server. They wait for your review.` },
    ]);
    return { sessionId, paths };
  };
  if (known)
    return services.locks.run(known.sessionId, async () =>
      logImport(known, await mergeInto(services, known, base, tree)),
    );

  const { start, startBranch } = base;
  const { sessionId } = await createSession(
    services,
    worktreeCreator(services, { start, startBranch, base: base.base }),
    {
      cwd: join(user.folder, base.folder),
      autoWorktree: true,
      title,
      metadata: { jobId },
    },
  );
  const state = (await services.log.state(sessionId)) as ReviewSession;
  try {
    await new Checkout(services.environment, state.worktree.path).move(base.base, tree);
    const result = await logImport(state, await pathsBetween(user, base.base, tree));
    await saveJobBase(services, user, jobId, { ...base, reviewSessionId: sessionId });
    return result;
  } catch (error) {
    await removeIfClean(services, state, { drops: "all" });
    await services.log.delete(sessionId, () => undefined);
    await releaseObjects(services, state);
    throw error;
  }
}

/** Undefined once the session or its worktree has gone. */
export async function reviewSessionOf(
  { store, environment }: Services,
  { reviewSessionId }: JobBase,
): Promise<ReviewSession | undefined> {
  const state = reviewSessionId === undefined ? undefined : (await store.session(reviewSessionId))?.state;
  const worktree = state?.worktree;
  if (!worktree || worktree.isRemoved) return undefined;
  const { kind } = await environment.resolve({ from: worktree.path, path: "." });
  return kind === "folder" ? { ...state, worktree } : undefined;
}

/** Merges in only what the job has changed since the last import, and keeps the user's own edits in the worktree. */
async function mergeInto(services: Services, state: ReviewSession, base: JobBase, tree: string): Promise<string[]> {
  const { store, environment } = services;
  const own = new Checkout(environment, state.worktree.path);
  const before = (await store.latestOfType(state.sessionId, "artifact.imported", 1))[0]?.tree ?? base.base;
  if (before === tree) return [];
  requireIdle(state, "pull the job again");
  const [paths, from, to] = await Promise.all([
    pathsBetween(own, before, tree),
    entriesOf(own, before),
    entriesOf(own, tree),
  ]);
  const open = await openerFor(
    environment,
    paths.map((path) => join(own.folder, path)),
  );
  const rewrites = [];
  for (const path of paths) {
    const [file, was, is] = await Promise.all([
      open(join(own.folder, path)),
      own.contentOf(from.get(path) ?? null, path),
      own.contentOf(to.get(path) ?? null, path),
    ]);
    rewrites.push(mergeSteps(file, [{ from: was, to: is }]));
  }
  requireNoConflict(
    rewrites,
    own.folder,
    "Nothing was pulled.",
    "Undo your edit in the review's worktree, or pull with --anew to get another review.",
  );
  await applyRewrites(services, state, rewrites, { action: "import" });
  return paths;
}

/**
 * Stages the job's ignored files. A review shows an ignored file only if it is staged, and the user must see all that a
 * job brings.
 */
async function stageIgnoredFiles(own: Checkout, paths: string[]): Promise<void> {
  const ignored = new Set(await own.list(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]));
  const input = nulSeparated(paths.filter((path) => ignored.has(path)));
  if (input.length) await own.text(["update-index", "--add", "--replace", "-z", "--stdin"], { input });
}
