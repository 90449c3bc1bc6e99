import { requireConfirmation, TillerError } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import type { Worktree } from "../../../shared/protocol/worktree";
import { ownerOf } from "../../../shared/state/session";
import { count, firstOf } from "../../../shared/state/wording";
import type { Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import { requireIdle } from "../../core/sessions/guards";
import { Checkout, refsOf } from "../../platform/environment/checkout";
import { within } from "../../platform/environment/paths";

export function removalHandler(services: Services): Handlers["worktree/remove"] {
  return async ({ sessionId, force, confirm }) => {
    if (force) requireConfirmation(confirm, "drops all work in the worktree for good");
    return { work: await removeWorktree(services, sessionId, { force }) };
  };
}

/** Returns the work for which it stays. */
export function removeWorktree(
  services: Services,
  sessionId: string,
  { force = false, isTurnEnding = false },
): Promise<string[]> {
  return services.fileWork.run(sessionId, async () => {
    const state = await services.log.recover(sessionId);
    const worktree = requireWorktree(state);
    if (worktree.isRemoved) return [];
    const requireUnused = (now: SessionState): void =>
      isTurnEnding ? undefined : requireIdle(now, "remove its worktree");
    requireUnused(state);
    const environment = services.environments[state.environment];
    const { path, repository, branch, start } = worktree;
    const isThere = async (folder: string): Promise<boolean> =>
      (await environment.resolve({ from: folder, path: "." })).kind === "folder";
    const user = (await isThere(repository)) ? new Checkout(environment, repository) : undefined;

    const work = force
      ? []
      : user
        ? await workIn(services, state, worktree, await isThere(path))
        : ["its repository is missing"];
    if (work.length) return work;
    // Work that is dropped does not come back with the worktree.
    const own = !force && (await isThere(path)) ? new Checkout(environment, path) : undefined;
    const tip = (await own?.value(["rev-parse", "HEAD"])) ?? start;
    for (const id of new Set([worktree.base, start, tip])) if (id) await user?.hold(branch, id);
    await services.log.append(sessionId, (now) => {
      requireUnused(now);
      return [{ type: "worktree.updated", changes: { isRemoved: true, tip } }];
    });
    for (const { callId } of state.background) await services.background.stop(state, callId);
    // Git for Windows would follow a junction into the user's checkout.
    await environment.removeFolder({ path });
    // The user may have pruned the one, or deleted or checked out the other.
    await user?.text(["worktree", "remove", "--force", "--force", path]).catch(() => undefined);
    await user?.text(["branch", "--delete", "--force", branch]).catch(() => undefined);
    return [];
  });
}

export function requireWorktree(state: SessionState): Worktree {
  if (state.worktree && ownerOf(state) === state.sessionId) return state.worktree;
  throw new TillerError("noWorktree", "This session works in place, so it has no worktree or branch of its own.");
}

export async function releaseRefs(
  { environments }: Services,
  state: SessionState,
  { repository, branch }: Worktree,
): Promise<void> {
  const environment = environments[state.environment];
  if ((await environment.resolve({ from: repository, path: ".git" })).kind === "missing") return;
  const user = new Checkout(environment, repository);
  const deletions = await user.bytes(["for-each-ref", "--format=delete %(refname)", refsOf(branch)]);
  await user.text(["update-ref", "--stdin"], { input: deletions });
}

/** All that would exist nowhere else. */
async function workIn(
  { store, environments }: Services,
  state: SessionState,
  worktree: Worktree,
  isThere: boolean,
): Promise<string[]> {
  const { path, repository, branch, base, start } = worktree;
  const checkout = new Checkout(environments[state.environment], isThere ? path : repository);
  const elsewhere = ["--not", ...(start ? [start] : []), `--exclude=${branch}`, "--branches", "--remotes", "--tags"];
  const commits = await checkout.list([
    "rev-list",
    "--ignore-missing",
    ...(isThere ? ["HEAD"] : []),
    `refs/heads/${branch}`,
    ...elsewhere,
  ]);
  const work = commits.length ? [`${count(commits.length, "commit")} on no other branch`] : [];
  if (!isThere) return work;

  const unapplied = await checkout.list(["diff-tree", "-r", "-z", "--name-only", base, await checkout.snapshot()]);
  const status = await checkout.list([
    "status",
    "--porcelain=v2",
    "-z",
    "--no-renames",
    "--ignored=matching",
    "--ignore-submodules=none",
  ]);
  const ignored = status.flatMap((entry) => (entry.startsWith("! ") ? entry.slice(2) : []));
  // A review does not show ignored files. Those that commands leave are taken for build output.
  const written = (await store.eventsOfType(state.sessionId, ["files.changed"]))
    .flatMap(({ origin, changes }) =>
      origin === "captured" ? changes.flatMap((change) => within(path, change.path) ?? []) : [],
    )
    .filter((name) => ignored.some((entry) => name === entry || (entry.endsWith("/") && name.startsWith(entry))));
  if (unapplied.length) work.push(`unapplied changes to ${firstOf(unapplied, 3).join(", ")}`);
  if (written.length) work.push(`ignored files that the agent wrote: ${firstOf([...new Set(written)], 3).join(", ")}`);
  const nested = await checkout.nestedRepositories();
  if (nested.length) work.push(`a git repository in ${firstOf(nested, 3).join(", ")}`);
  const lock = await checkout.value(["rev-parse", "--path-format=absolute", "--git-path", "locked"]);
  if (await environments[state.environment].stamp({ path: lock })) work.push("a lock from `git worktree lock`");
  if (status.some((entry) => /^1 .. S/.test(entry))) work.push("changes in a submodule");
  return work;
}
