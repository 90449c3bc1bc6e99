import { join } from "node:path";
import { foldersUpFrom } from "../paths";
import { contains, namesIn } from "./files";

/** Tools keep their state in the home's other hidden files, and nobody expects that to last. */
const MEANT_TO_LAST = /^([^.]|\.(bash|zsh|zprofile|profile|ssh))/;
const MAX_NOTICES = 3;

/**
 * A write to the sandbox's own home succeeds, so that tools work. The model would then tell the user of a change that
 * their real home never saw, unless it hears of this.
 */
export class StrayWrites {
  private readonly watched: string[];
  private known: Set<string> | undefined;

  /** `standIn` is the folder that appears at `home`. */
  constructor(
    private readonly home: string,
    private readonly standIn: string,
    workspace: string[],
  ) {
    const above = workspace.flatMap((folder) => foldersUpFrom(folder).slice(1));
    this.watched = [...new Set([home, ...above.filter((folder) => contains(home, folder))])];
  }

  /** Returns a notice for each path that has appeared since the last call. */
  takeNotices(): string[] {
    const { home, standIn, known } = this;
    const paths = this.watched.flatMap((folder) =>
      namesIn(join(standIn, folder.slice(home.length))).flatMap((name) =>
        MEANT_TO_LAST.test(name) ? join(folder, name) : [],
      ),
    );
    this.known = new Set(paths);
    return paths
      .filter((path) => known && !known.has(path))
      .slice(0, MAX_NOTICES)
      .map((path) => `${path} exists only in the sandbox, and goes with it. The user's own home is unchanged.`);
  }
}
