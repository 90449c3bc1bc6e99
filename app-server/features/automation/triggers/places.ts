import { dirname } from "node:path";
import { threadOfBranch } from "../../../../shared/features/triggers/threads";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { projectRoot, requireFolder, within } from "../../../platform/environment/paths";

const FRESH_MS = 2000;

export interface Place {
  project: string;
  /** From the root of the repository. */
  folder: string;
  /** Of one of Tiller's worktrees. */
  branch?: string;
}

/** The project that a folder is about. A burst asks the disk once. */
export class Places {
  private readonly known = new Map<string, Promise<Place>>();
  private readAt = 0;

  constructor(private readonly services: Services) {}

  of(cwd: string): Promise<Place> {
    if (Date.now() - this.readAt > FRESH_MS) {
      this.known.clear();
      this.readAt = Date.now();
    }
    const place = this.known.get(cwd) ?? this.find(cwd);
    this.known.set(cwd, place);
    return place;
  }

  private async find(cwd: string): Promise<Place> {
    const { store, environment } = this.services;
    const real = await requireFolder(environment, cwd);
    const root = await projectRoot(environment, real);
    const folder = within(root, real) ?? "";
    const main = async (path: string): Promise<string> => (await store.projects.of(path))?.path ?? path;
    if (dirname(root) !== (await environment.ownFolder({ name: "worktrees" })))
      return { project: await main(root), folder };

    const args = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--abbrev-ref", "HEAD"];
    const [gitFolder = root, branch = ""] = await new Checkout(environment, root).list(args);
    const [owner] = await store.sessions({ follows: threadOfBranch(branch) }, 1);
    return { project: await main(owner?.state.worktree?.repository ?? dirname(gitFolder)), folder, branch };
  }
}
