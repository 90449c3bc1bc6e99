// The repository that one run works in. It has a single commit, since a worktree's history would show the later fix.

import { basename, join } from "node:path";
import picomatch from "picomatch/posix";
import { filesNamedBy, isTestFile } from "../../../../shared/features/goals/state";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import { Checkout, type TreeEntry } from "../../../platform/environment/checkout";
import { setUpLikeWorktree } from "../../workspace/worktrees";
import type { Case, Files } from "./cases";
import type { Setup } from "./evaluator";
import type { Origin } from "./origin";
import { isSetupFile } from "./setup";
import { inRunFolder } from "./active-evals";

export interface RunPlan {
  project: string;
  testCase: Case;
  origin: Origin | null;
  /**
   * Builds the run's setup: the commit's files for which `replaces` is true are removed, and `files` are added. If
   * undefined, the commit's own setup stays.
   */
  setup?: { files: Setup["files"]; replaces: (name: string) => boolean };
  isSandboxed: boolean;
  signal: AbortSignal;
}

type Entries = { path: string; entry: TreeEntry | null }[];

const IDENTITY = ["-c", "user.name=Tiller", "-c", "user.email=tiller@localhost"];

export function createCommit(checkout: Checkout, tree: string, message: string, parent?: string): Promise<string> {
  const parents = parent ? ["-p", parent] : [];
  return checkout.value([...IDENTITY, "commit-tree", "--no-gpg-sign", ...parents, "-m", message, tree]);
}

export function withCopy<T>(services: Services, plan: RunPlan, work: (copy: RepositoryCopy) => Promise<T>): Promise<T> {
  return inRunFolder(services, async (folder) => work(await new RepositoryCopy(services, plan, folder).make()));
}

export class RepositoryCopy {
  readonly root: string;
  /** The folder of the copy that corresponds to the project's folder. */
  readonly cwd: string;
  /**
   * A second repository, which the agent cannot write to. Tiller never uses the agent's repository, whose configuration
   * could make git run any command.
   */
  private readonly trusted: Checkout;
  private readonly prefix: string;
  /** The commit that the agent starts from. */
  private start = "";
  /** The paths that the command of `worktree.setup` has added or changed. */
  private changedBySetup = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly plan: RunPlan,
    private readonly folder: string,
  ) {
    this.prefix = plan.origin?.prefix ?? "";
    this.root = join(folder, "work", basename(plan.origin?.repository ?? "project"));
    this.cwd = join(this.root, this.prefix, ".").replace(/[/\\]$/, "");
    this.trusted = new Checkout(services.environment, join(folder, "record"));
  }

  async make(): Promise<this> {
    const { trusted, prefix, root } = this;
    const { project, testCase, origin, setup, signal } = this.plan;
    const outer = new Checkout(this.services.environment, this.folder);
    await outer.text(["init", "--quiet", "--template=", "--initial-branch=main", trusted.folder]);
    const base = origin ? await this.fetch(origin.commit) : await trusted.value(["mktree"]);
    let tree = await trusted.amend(base, await this.entriesOf(testCase.layers.files));
    if (setup) {
      const invalidName = Object.keys(setup.files).find((name) => !isSetupFile(name));
      if (invalidName !== undefined)
        throw new TillerError(
          "invalidParams",
          `${invalidName} is not an instruction file, rule, skill, agent or memory.`,
        );
      const old = [...(await this.entriesIn(tree)).keys()].filter(
        (path) => path.startsWith(prefix) && setup.replaces(path.slice(prefix.length)),
      );
      const files: Files = new Map(
        Object.entries(setup.files).map(([name, text]) => [
          name,
          { bytes: Buffer.from(text), mode: text.startsWith("#!") ? "executable" : "file" },
        ]),
      );
      tree = await trusted.amend(tree, [
        ...old.map((path) => ({ path, entry: null })),
        ...(await this.entriesOf(files)),
      ]);
    }
    this.start = await createCommit(trusted, tree, "Start");
    await trusted.text(["update-ref", "HEAD", this.start]);
    await outer.text(["clone", "--quiet", "--template=", "--no-local", trusted.folder, root]);
    if (!origin) return this;

    const failure = await setUpLikeWorktree(
      this.services,
      project,
      { repository: origin.repository, path: root },
      signal,
    );
    signal.throwIfAborted();
    if (failure) throw new TillerError("invalidCase", `The command of the setting worktree.setup failed.\n${failure}`);
    this.changedBySetup = new Set(await this.changedPaths());
    return this;
  }

  /** Applies the case's reference fix, in place of an agent's work. */
  async applyFix(): Promise<void> {
    await this.writeEntries([
      ...(await this.changesOfFixCommit()),
      ...(await this.entriesOf(this.plan.testCase.layers.fix)),
    ]);
  }

  /**
   * Restores the check's files to what the case specifies. Returns the ones that the agent changed and should not have.
   */
  async restoreCheck(): Promise<string[]> {
    const { prefix, changedBySetup } = this;
    const { check, editable, layers } = this.plan.testCase;
    const named = filesNamedBy(check);
    const isEditable = picomatch(editable, { dot: true });
    const isCheckFile = (path: string): boolean => {
      const name = path.startsWith(prefix) ? path.slice(prefix.length) : path;
      return (isTestFile(name) || named.includes(name)) && !isEditable(name);
    };
    const given = await this.entriesIn(this.start);
    const changed = (await this.changedPaths()).filter(
      (path) => isCheckFile(path) && (given.has(path) || !(changedBySetup.has(path) || path.includes("node_modules/"))),
    );
    const hidden = [
      ...(await this.changesOfFixCommit()).filter(({ path }) => isCheckFile(path)),
      ...(await this.entriesOf(layers.hidden)),
    ];
    await this.writeEntries([...changed.map((path) => ({ path, entry: given.get(path) ?? null })), ...hidden]);
    return changed.filter(
      (path) => given.has(path) && !changedBySetup.has(path) && !hidden.some((one) => one.path === path),
    );
  }

  /** The files that were changed, deleted or added since the start, including ignored ones. */
  private async changedPaths(): Promise<string[]> {
    await this.gitOnCopy(["read-tree", this.start]);
    return (await this.gitOnCopy(["ls-files", "-z", "--modified", "--others"])).split("\0").filter(Boolean);
  }

  /**
   * Git writes the files, because it does not follow links that the agent has left. Of two entries for one path, the
   * later wins.
   */
  private async writeEntries(entries: Entries): Promise<void> {
    const last = [...new Map(entries.map((one) => [one.path, one])).values()];
    const deleted = last.filter(({ entry }) => !entry);
    const kept = last.filter(({ entry }) => entry);
    // `copyFiles` deletes a path that the source lacks, and the trusted repository's folder has no files.
    await this.services.environment.copyFiles({
      from: this.trusted.folder,
      to: this.root,
      paths: deleted.map(({ path }) => path),
    });
    if (!kept.length) return;
    await this.gitOnCopy(["read-tree", await this.trusted.amend(await this.trusted.value(["mktree"]), kept)]);
    await this.gitOnCopy(["checkout-index", "--all", "--force"]);
  }

  private gitOnCopy(args: string[]): Promise<string> {
    const place = [`--git-dir=${join(this.trusted.folder, ".git")}`, `--work-tree=${this.root}`];
    return new Checkout(this.services.environment, this.root).text([...place, "-c", "core.fsmonitor=false", ...args]);
  }

  /** The fix commit is fetched only here, while no agent is running that could read it. */
  private async changesOfFixCommit(): Promise<Entries> {
    const { origin } = this.plan;
    if (!origin?.fixCommit) return [];
    const before = await this.entriesIn(origin.commit);
    const after = await this.entriesIn(await this.fetch(origin.fixCommit));
    return [...new Set([...before.keys(), ...after.keys()])]
      .filter((path) => JSON.stringify(before.get(path)) !== JSON.stringify(after.get(path)))
      .map((path) => ({ path, entry: after.get(path) ?? null }));
  }

  private async fetch(commit: string): Promise<string> {
    const options = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
    await this.trusted.text([
      "-c",
      "protocol.version=2",
      "fetch",
      ...options,
      this.plan.origin?.repository ?? "",
      commit,
    ]);
    return commit;
  }

  private async entriesIn(tree: string): Promise<Map<string, TreeEntry>> {
    const lines = await this.trusted.list(["ls-tree", "-r", "-z", tree]);
    return new Map(
      lines.map((line) => {
        const [, mode = "", id = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)/s.exec(line) ?? [];
        return [path, { mode, id }];
      }),
    );
  }

  private async entriesOf(files: Files): Promise<Entries> {
    const entries = [];
    for (const [name, content] of files)
      entries.push({ path: this.prefix + name, entry: await this.trusted.store(content, this.prefix + name) });
    return entries;
  }
}
