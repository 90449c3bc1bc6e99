// A mount cannot let git move one ref and not another, or add objects and not delete them. So Tiller keeps a copy of
// each repository that confined commands can write to. Git never changes an object's file, so those are hard links.

import { appendFileSync, constants, linkSync } from "node:fs";
import { copyFile, link, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { count } from "../../../../shared/state/wording";
import { removeFile } from "../../remove";
import { hasCode } from "../../system-error";
import { git } from "../local-git";
import { quoted } from "../shell";
import { textOf } from "../text";
import { entryAt, namesIn, textAt, versionOf } from "./files";
import { BACKUP_IN_REPOSITORY } from "./repository";

/** Read-only folders, locks, temporary files and what git can make again. */
const SKIPPED = new RegExp(
  String.raw`^(worktrees|${BACKUP_IN_REPOSITORY}|commondir)$|(^|/)(hooks|logs/refs/remotes|objects/info/commit-graphs?|lfs/tmp)$|\.lock$|(^|/)(\.?tmp[_-]|multi-pack-index)[^/]*$`,
);
const OBJECTS = /^((modules\/.+\/)?(lfs\/)?objects)\/(?!info\b)/;
const REFS = /^(refs\/|packed-refs$|reftable\/|logs\/refs\/stash$)/;
const VALID_HEAD = /^(ref: refs\/|[\da-f]{40})/;
const LOST_REFS_FILE = "lost-refs";
const CHECK_TIMEOUT_MS = 30_000;
const MAX_LISTED_REFS = 10;

/** The version of each file, by its path in the git folder. */
type Files = Map<string, string>;

export interface Losses {
  /** What was put back. */
  repairs: string[];
  /** Refs are not put back, since deleting one may be just what the user wanted. This says how to. */
  offers: string[];
}

export class GitBackup {
  /** What the backup holds. */
  private files: Files | undefined;
  private readonly objectFolders = new Map<string, { version: string; files: string[] }>();
  /** The commits that refs came to name while confined commands ran. Giving one up loses nothing of the user's. */
  private readonly ownCommits = new Set<string>();
  readonly folder: string;

  /** A hard link cannot cross file systems. If `preferred` is on another, the backup lies in the repository, read-only. */
  constructor(
    private readonly commonDir: string,
    preferred: string,
  ) {
    const trial = join(preferred, `trial-${process.pid}`);
    this.folder = preferred;
    try {
      linkSync(join(commonDir, "HEAD"), trial);
    } catch (error) {
      if (hasCode(error, "EXDEV")) this.folder = join(commonDir, BACKUP_IN_REPOSITORY);
    }
    removeFile(trial);
  }

  /** Brings the backup up to date. If a confined process has run since the last call, first looks for what was lost. */
  async update(hasRunConfined: boolean, variables: NodeJS.ProcessEnv): Promise<Losses> {
    const losses: Losses = { repairs: [], offers: [] };
    if (!entryAt(join(this.folder, "HEAD"))) this.files = undefined;
    const kept = (this.files ??= this.scan(this.folder));
    kept.delete(LOST_REFS_FILE);
    let now = this.scan(this.commonDir);
    const gone = [...kept.keys()].filter((path) => !now.has(path));
    const isChanged = ([path, version]: [string, string]): boolean => kept.get(path) !== version;
    const changed = [...now].filter(isChanged).map(([path]) => path);
    if (!gone.length && !changed.length) return losses;

    if (hasRunConfined && kept.size) {
      losses.repairs = await this.repair(gone, variables);
      if (losses.repairs.length) now = this.scan(this.commonDir);
      if ([...gone, ...changed].some((path) => REFS.test(path))) losses.offers = await this.findLostRefs(variables);
    }
    // The backup of a repository that something else has destroyed may be all that is left of it.
    if (!this.isRepository()) return losses;
    for (const path of kept.keys()) if (!now.has(path)) await rm(join(this.folder, path), { force: true });
    await copyAll(
      [...now].filter(isChanged).map(([path]) => path),
      this.commonDir,
      this.folder,
    );
    this.files = now;
    return losses;
  }

  private isRepository(): boolean {
    const has = (name: string): boolean => Boolean(entryAt(join(this.commonDir, name)));
    return VALID_HEAD.test(textAt(join(this.commonDir, "HEAD")) ?? "") && has("objects") && has("refs");
  }

  private async repair(gone: string[], variables: NodeJS.ProcessEnv): Promise<string[]> {
    if (!this.isRepository()) {
      const head = VALID_HEAD.test(textAt(join(this.commonDir, "HEAD")) ?? "") ? [] : ["HEAD"];
      await copyAll([...new Set([...gone, ...head])], this.folder, this.commonDir);
      for (const name of ["objects", "refs"]) await mkdir(join(this.commonDir, name), { recursive: true });
      return [`A sandboxed command destroyed the repository ${this.commonDir}. Tiller has put it back.`];
    }
    const objects = gone.filter((path) => OBJECTS.test(path));
    if (!objects.length || (await this.isOnlyRepacked(objects, variables))) return [];
    const modules = gone.filter((path) => path.startsWith("modules/"));
    await copyAll([...new Set([...objects, ...modules])], this.folder, this.commonDir);
    return [`A sandboxed command deleted ${count(objects.length, "file")} of git's history. Tiller has put them back.`];
  }

  private async isOnlyRepacked(gone: string[], variables: NodeJS.ProcessEnv): Promise<boolean> {
    // A pack with a `.keep` file holds objects that no ref names.
    if (gone.some((path) => !path.startsWith("objects/") || path.endsWith(".keep"))) return false;
    const tips = [...(await refsOf(this.folder, variables)).values(), ...stashesOf(this.folder).keys()];
    const args = ["rev-list", "--quiet", "--objects", "--indexed-objects", "--all", "--stdin"];
    return succeeds(gitIn(this.commonDir, args, variables, tips.map((tip) => `${tip}\n`).join("")));
  }

  private async findLostRefs(variables: NodeJS.ProcessEnv): Promise<string[]> {
    const [before, after] = await Promise.all([refsOf(this.folder, variables), refsOf(this.commonDir, variables)]);
    const stashesBefore = stashesOf(this.folder);
    const stashes = stashesOf(this.commonDir);
    const commands: string[] = [];
    for (const [name, commit] of before) {
      const current = after.get(name);
      if (current === commit || this.ownCommits.has(commit)) continue;
      const isAhead =
        current && (await succeeds(gitIn(this.commonDir, ["merge-base", "--is-ancestor", commit, current], variables)));
      if (!isAhead) commands.push(`git update-ref ${quoted(name)} ${commit}`);
    }
    for (const [commit, message] of stashesBefore)
      if (!stashes.has(commit) && !this.ownCommits.has(commit))
        commands.push(`git stash store -m ${quoted(message)} ${commit}`);

    const known = new Set([...before.values(), ...stashesBefore.keys()]);
    for (const commit of [...after.values(), ...stashes.keys()]) if (!known.has(commit)) this.ownCommits.add(commit);
    if (!commands.length) return [];
    const file = join(this.folder, LOST_REFS_FILE);
    appendFileSync(file, `# ${new Date().toISOString()}\n${commands.join("\n")}\n`);
    const more = commands.length > MAX_LISTED_REFS ? [`The rest are in ${file}.`] : [];
    const lead =
      "While a sandboxed command ran, refs or stashes were deleted or rewound. If that was not meant, this puts them back:";
    return [[lead, ...commands.slice(0, MAX_LISTED_REFS), ...more].join("\n")];
  }

  /** Links are left out, and never followed. */
  private scan(root: string, folder = "", files: Files = new Map()): Files {
    for (const name of namesIn(`${root}/${folder}`)) {
      const path = folder + name;
      if (SKIPPED.test(path)) continue;
      const stats = entryAt(`${root}/${path}`);
      if (stats?.isFile()) files.set(path, OBJECTS.test(path) ? "" : `${stats.ino} ${stats.mtimeMs} ${stats.size}`);
      else if (!stats?.isDirectory()) continue;
      else if (/^objects\/\w\w$/.test(path)) for (const file of this.looseObjectsIn(root, path)) files.set(file, "");
      else this.scan(root, `${path}/`, files);
    }
    return files;
  }

  private looseObjectsIn(root: string, folder: string): string[] {
    const path = `${root}/${folder}`;
    const version = versionOf(path);
    const known = this.objectFolders.get(path);
    if (known?.version === version) return known.files;
    const files = namesIn(path)
      .filter((name) => /^[\da-f]+$/.test(name))
      .map((name) => `${folder}/${name}`);
    this.objectFolders.set(path, { version, files });
    return files;
  }
}

/** Git may remove a file meanwhile. A folder that a command has replaced with a link is made a folder again. */
async function copyAll(paths: string[], from: string, to: string): Promise<void> {
  const folders = new Set([to]);
  async function makeFolder(folder: string): Promise<void> {
    if (folders.has(folder)) return;
    await makeFolder(dirname(folder));
    if (!entryAt(folder)?.isDirectory()) await rm(folder, { force: true });
    await mkdir(folder, { recursive: true });
    folders.add(folder);
  }
  await mkdir(to, { recursive: true });
  for (const path of paths) {
    const source = join(from, path);
    const target = join(to, path);
    await makeFolder(dirname(target));
    if (entryAt(target)) await rm(target, { force: true, recursive: true });
    const copy = (): Promise<void> => copyFile(source, target, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    const isLinked = OBJECTS.test(path) || basename(path) === "index";
    await (isLinked ? link(source, target).catch(copy) : copy()).catch((error: unknown) => {
      if (!hasCode(error, "ENOENT", "EEXIST", "EACCES")) throw error;
    });
  }
}

async function gitIn(gitDir: string, args: string[], variables: NodeJS.ProcessEnv, input = ""): Promise<string> {
  const call = { cwd: gitDir, input: Buffer.from(input), timeoutMs: CHECK_TIMEOUT_MS };
  return textOf(
    await git({ ...call, args: ["--git-dir=.", "--work-tree=.", "-c", "core.fsmonitor=", ...args] }, variables),
  );
}

function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}

/** The commit of each ref, except for the remote ones, which a fetch brings back. */
async function refsOf(gitDir: string, variables: NodeJS.ProcessEnv): Promise<Map<string, string>> {
  // Git does not know a repository without this folder, and the backup has only the folders that hold files.
  await mkdir(join(gitDir, "refs"), { recursive: true });
  const listing = await gitIn(gitDir, ["for-each-ref", "--format=%(refname) %(objectname)"], variables).catch(() => "");
  const refs = [...listing.matchAll(/^(refs\/(?!remotes\/|stash |bisect\/|prefetch\/)\S+) (\w+)$/gm)];
  return new Map(refs.map(([, name = "", commit = ""]) => [name, commit]));
}

/** The message of each stash, by its commit. */
function stashesOf(gitDir: string): Map<string, string> {
  const entries = [...(textAt(join(gitDir, "logs/refs/stash")) ?? "").matchAll(/^\w+ (\w+) [^\t\n]*\t(.*)$/gm)];
  return new Map(entries.map(([, commit = "", message = ""]) => [commit, message]));
}
