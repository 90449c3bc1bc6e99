// Where a case's commits come from.

import { join } from "node:path";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import { Checkout } from "../../../platform/environment/checkout";
import type { Environment } from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";
import type { Case } from "./cases";

export interface Origin {
  repository: string;
  /** The project's path within the repository. It ends with a slash unless it is empty. */
  prefix: string;
  commit: string;
  fixCommit: string | null;
}

/** Null for a case that brings its own files. */
export async function originOf(
  environment: Environment,
  project: string,
  { file, commit, fixCommit }: Case,
): Promise<Origin | null> {
  if (!commit) return null;
  const { repository, prefix } = await repositoryOf(environment, project);
  const find = (name: string): Promise<string> =>
    new Checkout(environment, repository)
      .value(["rev-parse", "--verify", "--end-of-options", `${name}^{commit}`])
      .catch(() => {
        throw new TillerError("invalidCase", `${file}: ${repository} has no commit ${name}.`);
      });
  return { repository, prefix, commit: await find(commit), fixCommit: fixCommit && (await find(fixCommit)) };
}

export async function repositoryOf(
  environment: Environment,
  folder: string,
): Promise<Pick<Origin, "repository" | "prefix">> {
  const top = await new Checkout(environment, folder)
    .value(["rev-parse", "--show-toplevel"])
    .catch((error: unknown) => {
      if (!isKind(error, "gitFailed") || !error.message.includes("not a git repository")) throw error;
      throw new TillerError(
        "notGitRepository",
        `A case starts from a commit, and ${folder} is not in a git repository.`,
      );
    });
  const { path: repository } = await environment.resolve({ from: folder, path: top });
  const inner = within(repository, folder);
  return { repository, prefix: inner ? `${inner}/` : "" };
}

/**
 * The user's files and git history, which may contain the answer by now. Ignored folders are left out, since
 * `worktree.setup` may link to them.
 */
export async function pathsWithAnswersIn(environment: Environment, { repository }: Origin): Promise<string[]> {
  const user = new Checkout(environment, repository);
  const names = await user.list(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--directory"]);
  const gitFolder = await user.value(["rev-parse", "--git-common-dir"]);
  const { path: history } = await environment.resolve({ from: repository, path: gitFolder });
  return [history, ...new Set(names.map((name) => join(repository, name.replace(/\/.*/s, ""))))];
}
