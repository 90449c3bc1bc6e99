// The new errors and warnings that an attached editor reports for the edited files.

import type { ToolContext } from "../../../core/tools/tool";
import { withoutKnown, type Problem } from "./problems";

/** After this long, a new problem is more likely to come from the user's own typing than from a slow server. */
const WATCHED_FOR_MS = 60_000;
const MAX_WATCHED_FILES = 30;

interface Watched {
  before: Problem[];
  now: Problem[];
  editedAt: number;
  /** It has been edited, and the editor has not been given time for that yet. */
  isChanged: boolean;
  hasReported: boolean;
}

export class EditorProblems {
  private readonly files = new Map<string, Watched>();

  hasFile(path: string): boolean {
    return this.files.has(path);
  }

  /** An editor that reports nothing may just not be looking, as it checks only open tabs for some languages. */
  isChecking(path: string): boolean {
    return this.files.get(path)?.hasReported ?? false;
  }

  async beforeEdit(context: ToolContext, paths: string[]): Promise<void> {
    const unseen = paths.filter((path) => !this.files.has(path) && context.isReadable(path));
    const asking = unseen.slice(0, MAX_WATCHED_FILES).map(async (path) => {
      const before = await ask(context, path, false);
      if (before) this.files.set(path, { before, now: before, editedAt: 0, isChanged: false, hasReported: false });
    });
    await Promise.all(asking);
  }

  afterEdit(paths: string[]): void {
    for (const file of paths.flatMap((path) => this.files.get(path) ?? []))
      Object.assign(file, { editedAt: Date.now(), isChanged: true, now: file.before, hasReported: false });
  }

  /** Resolves once the editor has had a moment for the latest edits. */
  async settled(context: ToolContext): Promise<void> {
    const changed = [...this.files].filter(([, { isChanged }]) => isChanged);
    await Promise.all(changed.map(([path, file]) => this.refresh(context, path, file)));
  }

  async current(context: ToolContext): Promise<Problem[]> {
    const isWatched = ({ isChanged, editedAt, before, now }: Watched): boolean =>
      !isChanged && (Date.now() - editedAt < WATCHED_FOR_MS || withoutKnown(now, before).length > 0);
    const watched = [...this.files].filter(([, file]) => isWatched(file));
    await Promise.all(watched.map(([path, file]) => this.refresh(context, path, file)));
    return watched.flatMap(([, { before, now }]) => withoutKnown(now, before));
  }

  private async refresh(context: ToolContext, path: string, file: Watched): Promise<void> {
    const { editedAt } = file;
    const now = (await ask(context, path, file.isChanged)) ?? [];
    if (file.editedAt !== editedAt) return;
    const hasReported = file.hasReported || now.some(({ severity }) => severity === "error");
    Object.assign(file, { now, hasReported, isChanged: false });
  }
}

/** Undefined if no editor has the file. An editor's failure must not fail the edit. */
async function ask({ environment }: ToolContext, path: string, isChanged: boolean): Promise<Problem[] | undefined> {
  const answers = await environment
    .askEditors({ request: "editor/diagnostics", params: { path, isChanged } })
    .catch(() => []);
  return answers.find(({ result }) => result)?.result?.map((diagnostic) => ({ ...diagnostic, path }));
}
