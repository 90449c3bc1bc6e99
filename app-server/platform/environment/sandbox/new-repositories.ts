// A command may create a repository, as `git clone` and `cargo new` do. The user's git and Tiller's would obey it.

import { join } from "node:path";
import { git } from "../local-git";
import { textOf } from "../text";
import { entryAt, namesIn, versionOf } from "./files";
import { repositoryAt } from "./repository";

/** Settings that name no program and no other folder. */
const HARMLESS_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|sparsecheckout\w*)|extensions\.(objectformat|refstorage)|remote\..+\.(url|fetch|tagopt)|branch\..+\.(remote|merge|rebase|vscode-merge-base)|(user|author)\.(name|email)|(commit|tag)\.gpgsign|init\.defaultbranch|submodule\.(.+\.)?(url|active))$/;

function hooksOf(gitDir: string): string[] {
  const folder = join(gitDir, "hooks");
  if (entryAt(folder)?.isSymbolicLink()) return [folder];
  return namesIn(folder).flatMap((name) => (name.endsWith(".sample") ? [] : join(folder, name)));
}

/** Changes whenever `unsafePartsOf` may. */
export function steeringVersionOf(root: string): string {
  const { gitDir = join(root, ".git") } = repositoryAt(root) ?? {};
  return [gitDir, ...[join(gitDir, "config"), join(gitDir, "commondir"), ...hooksOf(gitDir)].map(versionOf)].join();
}

/** The files of a new repository by which git would run a program, or reach another repository. */
export async function unsafePartsOf(
  root: string,
  workspace: string[],
  variables: NodeJS.ProcessEnv,
): Promise<string[]> {
  const dotGit = join(root, ".git");
  // The next sandbox would let commands write to the repository that such a link names.
  if (!entryAt(dotGit)?.isDirectory())
    return entryAt(dotGit) && (workspace.includes(root) || repositoryAt(root)) ? [dotGit] : [];
  const config = join(dotGit, "config");
  const args = ["config", "--file", config, "--list", "--name-only", "-z"];
  const isHarmless = (listing: Uint8Array): boolean =>
    textOf(listing)
      .split("\0")
      .every((name) => !name || HARMLESS_SETTING.test(name));
  const isConfigSafe =
    entryAt(config)?.isFile() && (await git({ cwd: "/", args }, variables).then(isHarmless, () => false));
  return [...(isConfigSafe ? [] : [config]), join(dotGit, "commondir"), ...hooksOf(dotGit)].filter((path) =>
    entryAt(path),
  );
}
