import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { ownerOf } from "../../../../shared/state/session";
import { count } from "../../../../shared/state/wording";
import type { Services } from "../../../core/services";
import type { CreateWorktree, NewWorktree } from "../../../core/sessions/create";
import { Checkout } from "../../../platform/environment/checkout";
import type { Environment } from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";
import { serverLog } from "../../../platform/server-log";
import { cleanUpAbandoned, cleanUpWorktree } from "./teardown";
import { openCheckout } from "./inspect";
import { recordIntent, type WorktreeLocation } from "./intents";
import { convertOldRefs } from "./old-refs";
import { refreshWorktree } from "./refresh";
import { addWorktree, copyIgnoredFiles, notice, settingsFor } from "./set-up";

const IN_PLACE = "or work in place, without a worktree.";

/** The user's checkout as it once was: its commit, and its files as a tree. */
export type EarlierState = Required<Pick<Worktree, "start" | "startBranch" | "base">>;

/** Creates a worktree and its branch. The worktree is in Tiller's folder, where the user's tools do not see it. */
export async function createWorktree(
  services: Services,
  request: Parameters<CreateWorktree>[0],
  at?: EarlierState,
): Promise<NewWorktree> {
  const { cwd } = request;
  const like = request.like && (await refreshed(services, request.like));
  const { environment } = services;
  const repository = like?.worktree?.repository ?? (await findRepository(environment, cwd));
  const settings = await settingsFor(services, environment, cwd);
  const name = randomUUID().slice(0, 8);
  const path = join(await environment.ownFolder({ name: "worktrees" }), `${basename(repository)}-${name}`);
  const place = { path, repository, branch: `tiller/${name}` };

  await Promise.all([cleanUpAbandoned(services), convertOldRefs(new Checkout(environment, repository))]);
  // The intent is cleared when a session is logged with this worktree.
  await recordIntent(services, place);
  function create(): Made {
    if (like?.worktree) return copyOf(environment, place, like.worktree, request.bringUncommitted);
    if (at) return fromEarlier(environment, place, at);
    return fromCheckout(environment, place, request.bringUncommitted ?? settings.bringUncommitted);
  }
  try {
    const { worktree, notes } = await create();
    notes.push(...(await copyIgnoredFiles(environment, worktree, settings)));
    return {
      workDir: join(path, within(repository, cwd) ?? ""),
      worktree: { ...worktree, needsSetup: Boolean(settings.setup), isRemoved: false },
      notices: [{ type: "worktree.updated", changes: { isRemoved: false } }, ...notes.map(notice)],
    };
  } catch (error) {
    await cleanUpWorktree(services, { ...place, recordedAt: 0 }).catch((cause: unknown) =>
      serverLog(`Cannot clean up ${path}`, cause),
    );
    throw error;
  }
}

type Made = Promise<{ worktree: Worktree; notes: string[] }>;

async function fromCheckout(environment: Environment, place: WorktreeLocation, bringUncommitted = false): Made {
  const { path, repository, branch } = place;
  const user = new Checkout(environment, repository);
  const own = new Checkout(environment, path);
  const [start = "", head = "", startBranch] = await user.list([
    "rev-parse",
    "HEAD",
    "HEAD^{tree}",
    "--abbrev-ref",
    "HEAD",
  ]);
  const [status, notes] = await Promise.all([
    user.list(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"]),
    addWorktree(environment, place, start),
  ]);
  // A name that ends in a slash is a nested repository.
  const paths = bringUncommitted ? status.map((entry) => entry.slice(3)).filter((name) => !name.endsWith("/")) : [];
  await environment.copyFiles({ from: repository, to: path, paths });
  const base = paths.length ? await own.hold(branch, await own.snapshot({ base: head, ignoredFiles: paths })) : head;
  if (paths.length) notes.push(`The worktree starts with your ${count(paths.length, "uncommitted file")}.`);
  return {
    worktree: { ...place, base, start, tip: start, startBranch, leftBehind: status.length - paths.length },
    notes,
  };
}

async function fromEarlier(environment: Environment, place: WorktreeLocation, at: EarlierState): Made {
  const own = new Checkout(environment, place.path);
  const notes = await addWorktree(environment, place, at.start);
  await own.move("HEAD", await own.hold(place.branch, at.base));
  return { worktree: { ...place, ...at, tip: at.start, leftBehind: 0 }, notes };
}

/** Copies another worktree, with its commits and its unapplied changes. */
async function copyOf(environment: Environment, place: WorktreeLocation, other: Worktree, startsClean = false): Made {
  const own = new Checkout(environment, place.path);
  const theirs = other.isRemoved ? undefined : await openCheckout(environment, other.path);
  const tree = (await theirs?.snapshot(other)) ?? other.base;
  const commit = (await theirs?.value(["rev-parse", "HEAD"])) ?? other.tip ?? other.start ?? "HEAD";
  const notes = await addWorktree(environment, place, commit);
  await own.move("HEAD", tree);
  const base = await own.hold(place.branch, startsClean ? tree : other.base);
  const note = `This session has a worktree of its own, on ${place.branch}, with the files as they are now in the other.`;
  return {
    worktree: {
      ...other,
      ...place,
      base,
      ...(startsClean && { start: commit, tip: commit }),
      isLost: false,
      leftBehind: 0,
    },
    notes: [note, ...notes],
  };
}

/**
 * Refreshes the original first, because the copy must know which ignored files are the agent's, and which commits are
 * not.
 */
function refreshed(services: Services, like: SessionState): Promise<SessionState> {
  const ownerId = ownerOf(like);
  return services.locks.run(ownerId, async () => {
    const owner = await services.log.state(ownerId);
    const isThere = owner.worktree && (await openCheckout(services.environment, owner.worktree.path));
    return isThere ? refreshWorktree(services, owner) : owner;
  });
}

async function findRepository(environment: Environment, cwd: string): Promise<string> {
  const user = new Checkout(environment, cwd);
  const top = await user.value(["rev-parse", "--show-toplevel"]).catch((error: unknown) => {
    if (!isKind(error, "gitFailed") || !/not a git repository|must be run in a work tree/.test(error.message))
      throw error;
    throw new TillerError(
      "notGitRepository",
      `${cwd} is not in a git repository. Run \`git init\` and commit, ${IN_PLACE}`,
    );
  });
  const { path: repository } = await environment.resolve({ from: cwd, path: top });
  await user.value(["rev-parse", "--verify", "HEAD^{tree}"]).catch(() => {
    throw new TillerError("notGitRepository", `${repository} has no commit yet. Make one, ${IN_PLACE}`);
  });
  await user.value(["rev-parse", "--verify", `HEAD:${within(repository, cwd) ?? ""}`]).catch(() => {
    throw new TillerError("notGitRepository", `Nothing in ${cwd} is committed yet. Commit it, ${IN_PLACE}`);
  });
  return repository;
}
