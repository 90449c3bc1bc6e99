// `--commands off`. Git and ripgrep can both be told to start programs, so they get only what Tiller asks of them.

import { rmSync, symlinkSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { textHead } from "../../../../shared/util/truncate";
import type { Environment } from "../../../platform/environment/environment";
import { textOf } from "../../../platform/environment/text";
import { privateFolder } from "../../../platform/installation";
import { forbidden, type Bounds } from "./bounds";

type GitCall = Parameters<Environment["git"]>[0];

const SEARCH_OPTION = new RegExp(
  "^--(files|files-with-matches|count|hidden|no-ignore|no-require-git|null|line-number|with-filename|no-heading|crlf|" +
    "no-context-separator|ignore-case|max-columns-preview|version)$|" +
    "^--(glob|type|type-add|regexp|max-columns)=|^-[AB]\\d+$",
);

/** All are built into git, so no alias can take their place. */
const GIT_COMMANDS = new Set([
  ...["add", "branch", "cat-file", "diff-index", "diff-tree", "for-each-ref", "hash-object", "log", "ls-files"],
  ...[
    "ls-tree",
    "merge-base",
    "mktree",
    "read-tree",
    "rev-list",
    "rev-parse",
    "status",
    "update-index",
    "update-ref",
    "version",
    "write-tree",
  ],
]);
/** Commands that are allowed in one form, with a NUL between the words. */
const GIT_FORMS = [
  /^remote$/,
  /^worktree\0list\0--porcelain$/,
  /^pack-objects\0--quiet\0--revs\0--stdout$/,
  /^config\0--default=\0--get\0[^-\0][^\0]*$/,
  /^worktree\0(repair|remove\0--force\0--force)\0(?<path>[^-\0][^\0]*)$/,
  /^worktree\0add\0--force(\0--no-track\0-b\0[^\0]+)?\0(?<path>[^-\0][^\0]*)\0[^-\0][^\0]*$/,
];
const GIT_OVERRIDES = [
  ...["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.editor=false"],
  ...["gpg.program=false", "gpg.x509.program=false", "gpg.ssh.program=false"],
].flatMap((setting) => ["-c", setting]);
/** Settings that name a program, or bring in others that this look does not see, or move the working files. */
const RISKY_SETTING =
  /^(filter|hook|include|includeif|interactive)\.|\.(command|textconv|external|driver|promisor|partialclone\w*|alternaterefscommand)$|^core\.worktree$/;

/**
 * Calls must come one at a time, so that what was checked still holds. `stubs` comes from `makeStubs`, and is left out
 * where `environment` is not confined: then there is no git at all.
 */
export function withoutCommands(environment: Environment, bounds: Bounds, stubs: string | undefined): Environment {
  const refuse = (): never => {
    throw off("commands");
  };
  const confined = (): string => {
    if (stubs) return stubs;
    throw off("commands", "Git and worktrees go with them, as it has no bubblewrap to confine git.");
  };
  return {
    ...environment,
    runCommand: refuse,
    findUnsaved: async () => [],
    takeSnapshot: refuse,
    changesSince: refuse,
    checkSandbox: async () => "commands are off on this machine",
    async writeFiles(args) {
      for (const { path } of args.writes) refuseGitFolder(path);
      return environment.writeFiles(args);
    },
    async copyFiles(args) {
      confined();
      for (const path of args.paths) refuseGitFolder(join(args.to, path));
      return environment.copyFiles(args);
    },
    async restoreTrash() {
      throw off("commands", "The trash may hold a repository, so its files are for the owner to copy out.");
    },
    async holdObjects(args) {
      confined();
      await checkGit({ cwd: args.cwd, args: ["rev-list"] }, environment, bounds);
      return environment.holdObjects(args);
    },
    async releaseObjects(args) {
      confined();
      return environment.releaseObjects(args);
    },
    async search(call, control) {
      const end = call.args.includes("--") ? call.args.indexOf("--") : call.args.length;
      const unknown = call.args.slice(0, end).find((option) => !SEARCH_OPTION.test(option));
      if (unknown !== undefined) throw off(`ripgrep's "${textHead(unknown, 100)}"`);
      for (const target of call.args.slice(end + 1)) {
        if (target.split(/[/\\]/).includes("..")) throw off('searches through ".."');
        await bounds.target(resolve(call.cwd, target));
      }
      return environment.search(call, control);
    },
    async git(call) {
      // Without this, git would start another in each submodule, under settings that were not looked at.
      const alone = [`--exec-path=${confined()}`];
      await checkGit(call, environment, bounds);
      const args = [...(call.args[0] === "worktree" ? [] : alone), ...GIT_OVERRIDES, ...call.args];
      return environment.git({ ...call, args }).catch((error: unknown) => {
        if (error instanceof Error) error.message = error.message.replace(`git ${args[0]}`, `git ${call.args[0]}`);
        throw error;
      });
    },
  };
}

/** A folder whose `git` does nothing. */
export function makeStubs(parent: string): string {
  const folder = privateFolder(parent, "stubs");
  rmSync(join(folder, "git"), { force: true });
  symlinkSync("/bin/true", join(folder, "git"));
  return folder;
}

async function checkGit({ cwd, args, indexFile }: GitCall, environment: Environment, bounds: Bounds): Promise<void> {
  const [command = ""] = args;
  const form = GIT_FORMS.map((pattern) => pattern.exec(args.join("\0"))).find(Boolean);
  const isAllowed = (form || GIT_COMMANDS.has(command)) && !args.some((word) => /^--(help|out)/.test(word));
  if (!isAllowed || (indexFile && !basename(indexFile).startsWith("tiller-")))
    throw off(`this use of git ${textHead(command, 100)}`);
  refuseGitFolder(cwd);
  if (form?.groups?.path) refuseGitFolder(bounds.own(await bounds.target(resolve(cwd, form.groups.path))));
  const names = textOf(await environment.git({ cwd, args: ["config", "--list", "--name-only", "-z"] })).split("\0");
  const risky = names.find((name) => RISKY_SETTING.test(name));
  if (risky) throw off("commands", `Git is not run in ${cwd}, where the setting ${risky} could start one.`);
}

/** A hook or a setting there would run as soon as the owner used git. */
function refuseGitFolder(path: string): void {
  if (/[/\\](\.git[. ]*|git~1)([/\\:]|$)/i.test(path)) throw off("commands", `So ${path} is left to git alone.`);
}

function off(what: string, more?: string): Error {
  return forbidden(`This machine's owner does not allow ${what} (--commands off).${more ? ` ${more}` : ""}`);
}
