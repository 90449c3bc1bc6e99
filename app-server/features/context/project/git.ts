import { join, resolve } from "node:path";
import { isKind } from "../../../../shared/protocol/errors";
import { textHead } from "../../../../shared/util/truncate";
import { textIn, withLookingGit, type Repository } from "../../../core/files/looking-git";
import type { Environment } from "../../../platform/environment/environment";
import { displayPath } from "../../../platform/environment/paths";
import { textOf } from "../../../platform/environment/text";
import { fitting } from "./fitting";

/** An index of this size lists about 3,000 files. */
const LARGE_INDEX_BYTES = 300_000;
const MAX_CHANGE_BYTES = 350;
/** Starting a process holds up the server for milliseconds, so one git runs both, as an alias. */
const LOG_AND_STATUS = [
  "git log -5 --no-color --format='%h %s'",
  String.raw`printf '\0'`,
  'git --literal-pathspecs status --porcelain -z --branch --no-renames --ignore-submodules=dirty -- "./$GIT_PREFIX"',
].join("; ");

export async function isLarge(environment: Environment, { gitDir }: Repository): Promise<boolean> {
  const tooLarge = (error: unknown): boolean => isKind(error, "tooLarge");
  return environment.readFile({ path: join(gitDir, "index"), maxBytes: LARGE_INDEX_BYTES }).then(() => false, tooLarge);
}

/** It reads files, because starting git would slow every turn. */
export async function branchOf(environment: Environment, repository: Repository): Promise<string> {
  const head = (await textIn(environment, repository.gitDir, "HEAD"))?.trim() ?? "";
  const [, ref, name] = /^ref: (refs\/heads\/(.+))/.exec(head) ?? [];
  if (!ref || !name) return head && `None: HEAD is detached at ${textHead(head, 7)}`;
  // A repository in the reftable format keeps only this placeholder in the file.
  if (name === ".invalid") return outputOf(environment, repository.root, ["branch", "--show-current"]);
  // The file is missing while the ref is packed, but a commit always writes it.
  const commit = await textIn(environment, repository.commonDir, ref);
  return commit ? `${name}, at ${textHead(commit, 7)}` : name;
}

/** Empty if git cannot be run here. */
export async function describeGit(
  environment: Environment,
  { root }: Repository,
  { workDir, isReadable }: { workDir: string; isReadable: (path: string) => boolean },
): Promise<string> {
  const output = await outputOf(environment, workDir, ["-c", `alias.tiller-look=!${LOG_AND_STATUS}`, "tiller-look"]);
  const [commitLines = "", header, ...entries] = output.replace(/\0$/, "").split("\0");
  const log = commitLines.trimEnd();
  if (!header) return "";
  const changes = entries
    .filter((entry) => isReadable(resolve(root, entry.slice(3))))
    .map(
      (entry) =>
        entry.slice(0, 3) + displayPath(workDir, resolve(root, entry.slice(3))) + (entry.endsWith("/") ? "/" : ""),
    );
  const commits = log.split("\n").map((line) => textHead(line, 80));
  const shown = fitting(changes, MAX_CHANGE_BYTES);
  return [
    ...(header.includes("...") ? [header] : []),
    changes.length ? "Uncommitted:" : "Nothing is uncommitted.",
    ...shown,
    ...(changes.length > shown.length ? [`and ${changes.length - shown.length} more`] : []),
    ...(log ? ["Last commits:", ...commits] : ["There are no commits yet."]),
  ].join("\n");
}

/** These facts only save the model a call, so a failure leaves them out. */
function outputOf(environment: Environment, cwd: string, args: string[]): Promise<string> {
  return withLookingGit(environment)
    .git({ cwd, args })
    .then(
      (bytes) => textOf(bytes).trimEnd(),
      () => "",
    );
}
