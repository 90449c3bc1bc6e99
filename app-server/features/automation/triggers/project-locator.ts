import { dirname } from "node:path";
import { threadOfBranch } from "../../../../shared/features/triggers/threads";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { projectRoot, requireFolder, within } from "../../../platform/environment/paths";

const CACHE_MS = 2000;

export interface ProjectLocation {
  project: string;
  /** The folder's path relative to the root of the repository. */
  folder: string;
  /** The branch, if the folder is in one of Tiller's worktrees. */
  branch?: string;
}

/** Finds the project that a folder belongs to. Answers are cached briefly, so that a burst reads the disk only once. */
export class ProjectLocator {
  private readonly cache = new Map<string, Promise<ProjectLocation>>();
  private readAt = 0;

  constructor(private readonly services: Services) {}

  of(cwd: string): Promise<ProjectLocation> {
    if (Date.now() - this.readAt > CACHE_MS) {
      this.cache.clear();
      this.readAt = Date.now();
    }
    const location = this.cache.get(cwd) ?? this.find(cwd);
    this.cache.set(cwd, location);
    return location;
  }

  private async find(cwd: string): Promise<ProjectLocation> {
    const { store, environment } = this.services;
    const real = await requireFolder(environment, cwd);
    const root = await projectRoot(environment, real);
    const folder = within(root, real) ?? "";
    const projectOf = async (path: string): Promise<string> => (await store.projects.of(path))?.path ?? path;
    if (dirname(root) !== (await environment.ownFolder({ name: "worktrees" })))
      return { project: await projectOf(root), folder };

    const args = ["rev-parse", "--git-common-dir", "--abbrev-ref", "HEAD"];
    const [gitFolder = root, branch = ""] = await new Checkout(environment, root).list(args);
    const { path: gitPath } = await environment.resolve({ from: root, path: gitFolder });
    const [owner] = await store.sessions({ follows: threadOfBranch(branch) }, 1);
    return { project: await projectOf(owner?.state.worktree?.repository ?? dirname(gitPath)), folder, branch };
  }
}
