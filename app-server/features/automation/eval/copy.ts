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
import { inRunFolder } from "./under-way";

export interface Plan {
  project: string;
  testCase: Case;
  origin: Origin | null;
  /** Makes the run's Setup from the case's own. With none, that stays. */
  setup?: { files: Setup["files"]; replaces: (name: string) => boolean };
  isSandboxed: boolean;
  signal: AbortSignal;
}

type Entries = { path: string; entry: TreeEntry | null }[];

const IDENTITY = ["-c", "user.name=Tiller", "-c", "user.email=tiller@localhost"];

export function commitOf(checkout: Checkout, tree: string, message: string, parent?: string): Promise<string> {
  const parents = parent ? ["-p", parent] : [];
  return checkout.value([...IDENTITY, "commit-tree", "--no-gpg-sign", ...parents, "-m", message, tree]);
}

export function withCopy<T>(services: Services, plan: Plan, work: (copy: Copy) => Promise<T>): Promise<T> {
  return inRunFolder(services, async (folder) => work(await new Copy(services, plan, folder).make()));
}

export class Copy {
  readonly root: string;
  /** The project's twin. */
  readonly cwd: string;
  /** A second repository, which the agent cannot write. Tiller runs no git in the agent's, whose configuration could run anything. */
  private readonly record: Checkout;
  private readonly prefix: string;
  private start = "";
  /** What the setup has added. */
  private furnished = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly plan: Plan,
    private readonly folder: string,
  ) {
    this.prefix = plan.origin?.prefix ?? "";
    this.root = join(folder, "work", basename(plan.origin?.repository ?? "project"));
    this.cwd = join(this.root, this.prefix, ".").replace(/[/\\]$/, "");
    this.record = new Checkout(services.environment, join(folder, "record"));
  }

  async make(): Promise<this> {
    const { record, prefix, root } = this;
    const { project, testCase, origin, setup, signal } = this.plan;
    const outer = new Checkout(this.services.environment, this.folder);
    await outer.text(["init", "--quiet", "--template=", "--initial-branch=main", record.folder]);
    const base = origin ? await this.fetch(origin.commit) : await record.value(["mktree"]);
    let tree = await record.amend(base, await this.entriesOf(testCase.layers.files));
    if (setup) {
      const stranger = Object.keys(setup.files).find((name) => !isSetupFile(name));
      if (stranger !== undefined)
        throw new TillerError("invalidParams", `${stranger} is no instruction file, rule, skill, agent or memory.`);
      const old = [...(await this.entriesIn(tree)).keys()].filter(
        (path) => path.startsWith(prefix) && setup.replaces(path.slice(prefix.length)),
      );
      const files: Files = new Map(
        Object.entries(setup.files).map(([name, text]) => [
          name,
          { bytes: Buffer.from(text), mode: text.startsWith("#!") ? "executable" : "file" },
        ]),
      );
      tree = await record.amend(tree, [
        ...old.map((path) => ({ path, entry: null })),
        ...(await this.entriesOf(files)),
      ]);
    }
    this.start = await commitOf(record, tree, "Start");
    await record.text(["update-ref", "HEAD", this.start]);
    await outer.text(["clone", "--quiet", "--template=", "--no-local", record.folder, root]);
    if (!origin) return this;

    const failure = await setUpLikeWorktree(
      this.services,
      project,
      { repository: origin.repository, path: root },
      signal,
    );
    signal.throwIfAborted();
    if (failure) throw new TillerError("invalidCase", `The command of the setting worktree.setup failed.\n${failure}`);
    this.furnished = new Set(await this.differences());
    return this;
  }

  /** Does the agent's work as the reference does it. */
  async applyFix(): Promise<void> {
    await this.lay([...(await this.changesOfFixCommit()), ...(await this.entriesOf(this.plan.testCase.layers.fix))]);
  }

  /** Makes the check's files as the case has them. Returns those that the agent had no cause to change, and did. */
  async restoreCheck(): Promise<string[]> {
    const { prefix, furnished } = this;
    const { check, editable, layers } = this.plan.testCase;
    const [named, isEditable] = [filesNamedBy(check), picomatch(editable, { dot: true })];
    const isOfCheck = (path: string): boolean => {
      const name = path.startsWith(prefix) ? path.slice(prefix.length) : path;
      return (isTestFile(name) || named.includes(name)) && !isEditable(name);
    };
    const given = await this.entriesIn(this.start);
    const changed = (await this.differences()).filter(
      (path) => isOfCheck(path) && (given.has(path) || !(furnished.has(path) || path.includes("node_modules/"))),
    );
    const hidden = [
      ...(await this.changesOfFixCommit()).filter(({ path }) => isOfCheck(path)),
      ...(await this.entriesOf(layers.hidden)),
    ];
    await this.lay([...changed.map((path) => ({ path, entry: given.get(path) ?? null })), ...hidden]);
    return changed.filter(
      (path) => given.has(path) && !furnished.has(path) && !hidden.some((one) => one.path === path),
    );
  }

  /** Files that are changed, gone or new since the start, whether or not they are ignored. */
  private async differences(): Promise<string[]> {
    await this.inCopy(["read-tree", this.start]);
    return (await this.inCopy(["ls-files", "-z", "--modified", "--others"])).split("\0").filter(Boolean);
  }

  /** Git writes them, as it follows no link that the agent has left. A later entry wins. */
  private async lay(entries: Entries): Promise<void> {
    const last = [...new Map(entries.map((one) => [one.path, one])).values()];
    const [gone, kept] = [last.filter(({ entry }) => !entry), last.filter(({ entry }) => entry)];
    // What the record's own folder lacks is taken away, and it has no files.
    await this.services.environment.copyFiles({
      from: this.record.folder,
      to: this.root,
      paths: gone.map(({ path }) => path),
    });
    if (!kept.length) return;
    await this.inCopy(["read-tree", await this.record.amend(await this.record.value(["mktree"]), kept)]);
    await this.inCopy(["checkout-index", "--all", "--force"]);
  }

  private inCopy(args: string[]): Promise<string> {
    const place = [`--git-dir=${join(this.record.folder, ".git")}`, `--work-tree=${this.root}`];
    return new Checkout(this.services.environment, this.root).text([...place, "-c", "core.fsmonitor=false", ...args]);
  }

  /** It is fetched only now, when no agent is at work. */
  private async changesOfFixCommit(): Promise<Entries> {
    const { origin } = this.plan;
    if (!origin?.fixCommit) return [];
    const [before, after] = [
      await this.entriesIn(origin.commit),
      await this.entriesIn(await this.fetch(origin.fixCommit)),
    ];
    return [...new Set([...before.keys(), ...after.keys()])]
      .filter((path) => JSON.stringify(before.get(path)) !== JSON.stringify(after.get(path)))
      .map((path) => ({ path, entry: after.get(path) ?? null }));
  }

  private async fetch(commit: string): Promise<string> {
    const options = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
    await this.record.text([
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
    const lines = await this.record.list(["ls-tree", "-r", "-z", tree]);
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
      entries.push({ path: this.prefix + name, entry: await this.record.store(content, this.prefix + name) });
    return entries;
  }
}
