import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { Isolate } from "../../core/sessions/session-methods";
import { within } from "../../platform/environment/paths";
import { Checkout } from "./checkout";

const IN_PLACE = "or work in place, without a worktree.";

/** A worktree and a branch from the user's HEAD. It lives in Tiller's folder, out of sight of the user's tools. */
export const createWorktree: Isolate = async (environment, cwd) => {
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
  const base = await user.value(["rev-parse", "--verify", "HEAD^{tree}"]).catch(() => {
    throw new TillerError("notGitRepository", `${repository} has no commit yet. Make one, ${IN_PLACE}`);
  });
  const inner = within(repository, cwd) ?? "";
  await user.value(["rev-parse", "--verify", `HEAD:${inner}`]).catch(() => {
    throw new TillerError("notGitRepository", `Nothing in ${cwd} is committed yet. Commit it, ${IN_PLACE}`);
  });

  const name = randomUUID().slice(0, 8);
  const branch = `tiller/${name}`;
  const path = join(await environment.ownFolder({ name: "worktrees" }), `${basename(repository)}-${name}`);
  const [status] = await Promise.all([
    user.text(["status", "--porcelain", "--branch", "--untracked-files=all"]),
    user.text(["worktree", "add", "-b", branch, path, "HEAD"]),
  ]);
  const leftBehind = status.split("\n").filter((line) => line && !line.startsWith("##")).length;
  return { workDir: join(path, inner), worktree: { path, branch, repository, base, leftBehind } };
};
