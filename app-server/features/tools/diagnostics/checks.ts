// Finds the problems that a turn's edits have caused. A check runs in the background, and what it has found counts only
// while the files are as it saw them.

import { messageOf } from "../../../../shared/protocol/errors";
import type { ToolContext, ToolResult } from "../../../core/tools/tool";
import { LANGUAGES } from "../../../platform/environment/language-servers/languages";
import { serverLog } from "../../../platform/server-log";
import { dataErrorsIn, isDataFile } from "./data-files";
import { EditorProblems } from "./editor-problems";
import { newErrors } from "./new-errors";
import type { EditedFile, Problem } from "./problems";
import { byServer, isServed, ServerRefusal, textAt } from "./servers";

interface Findings {
  problems: Problem[];
  /** The text of each file that they depend on. Null if there is no such file. */
  texts: Map<string, string | null>;
  /** Some files, or some that use them, are still to be checked. */
  isComplete: boolean;
}

export class Checks {
  /** Each edited file as it was before, until a check has found that the edits did no harm. */
  private readonly originals = new Map<string, string | null>();
  private readonly editor = new EditorProblems();
  private readonly obstacles = new Set<string>();
  private findings: Findings = { problems: [], texts: new Map(), isComplete: true };
  private running: Promise<void> | undefined;
  private isDue = false;
  private isUrgent = false;
  private isClosed = false;
  /** Counts the edits that have begun, so that a check can tell whether one has overtaken it. */
  private edits = 0;
  private isEditing = false;
  private lastDurationMs = 0;

  /** How long a check is likely to take, going by the last. One that is still running counts as endless. */
  get expectedMs(): number {
    return this.running ? Infinity : this.lastDurationMs;
  }

  /** They may be out of date. */
  get lastFound(): Problem[] {
    return this.findings.problems;
  }

  /** Runs a call that writes these files. */
  async aroundEdit(context: ToolContext, paths: string[], run: () => Promise<ToolResult>): Promise<ToolResult> {
    this.edits++;
    this.isEditing = true;
    try {
      const unseen = paths.filter((path) => !this.originals.has(path) && (isDataFile(path) || isServed(context, path)));
      const remembering = unseen.map(async (path) => this.originals.set(path, await textAt(context, path)));
      await Promise.all([...remembering, this.editor.beforeEdit(context, paths)]);
      const result = await run();
      if (!result.diff) return result;
      this.editor.afterEdit(paths);
      this.findings = { problems: [], texts: new Map(), isComplete: false };
      this.invalidate();
      return result;
    } finally {
      this.isEditing = false;
    }
  }

  invalidate(): void {
    this.isDue = true;
  }

  /** Starts a check if one is due. Resolves once none is running. */
  async run(context: ToolContext, isUrgent: boolean): Promise<void> {
    this.isUrgent = isUrgent;
    if (!(await this.areCurrent(context, this.findings))) this.isDue = true;
    await this.running;
    if (!this.isDue || this.isEditing || this.isClosed) return this.running;
    this.isDue = false;
    const startedAt = Date.now();
    this.running = this.check(context)
      .catch((error: unknown) => serverLog("Cannot check for new errors", error))
      .finally(() => {
        this.running = undefined;
        this.lastDurationMs = Date.now() - startedAt;
      });
    return this.running;
  }

  async current(context: ToolContext): Promise<{ problems: Problem[]; isComplete: boolean }> {
    const { findings } = this;
    const inEditor = await this.editor.current(context);
    if (!(await this.areCurrent(context, findings))) return { problems: inEditor, isComplete: false };
    const own = findings.problems.filter(({ path }) => !this.editor.isChecking(path));
    return { problems: [...inEditor, ...own], isComplete: findings.isComplete };
  }

  /** Sentences that say what could not be checked. */
  takeObstacles(): string[] {
    const obstacles = [...this.obstacles];
    this.obstacles.clear();
    return obstacles;
  }

  close(): void {
    this.isClosed = true;
  }

  private async areCurrent(context: ToolContext, { problems, texts }: Findings): Promise<boolean> {
    if (!problems.length) return true;
    const same = [...texts].map(async ([path, text]) => (await textAt(context, path)) === text);
    return (await Promise.all(same)).every(Boolean);
  }

  private async check(context: ToolContext): Promise<void> {
    const { edits } = this;
    const isOvertaken = (): boolean => this.edits !== edits || this.isClosed;
    await this.editor.settled(context);
    const reading = [...this.originals].map(async ([path, before]) => ({
      path,
      before,
      now: await textAt(context, path),
    }));
    const files = (await Promise.all(reading)).filter(({ before, now }) => before !== now);
    const texts = new Map(files.map(({ path, now }) => [path, now]));
    const found = new Map<string, Problem[]>([["data", (await Promise.all(files.map(dataErrorsIn))).flat()]]);
    const publish = (isComplete: boolean): void => {
      const problems = [...found.values()].flat().filter(({ path }) => context.isReadable(path));
      if (isOvertaken()) this.isDue = true;
      // Until a second look is complete, the first one's findings stand.
      else if (isComplete || problems.length >= this.findings.problems.length)
        this.findings = { problems, texts, isComplete };
    };
    publish(false);

    let isWhole = true;
    const checking = byServer(context, files).map(async ({ server, files: own }) => {
      const isLeftToEditor = ({ path }: EditedFile): boolean => this.editor.isChecking(path);
      try {
        for await (const errors of newErrors(context, server, own, { isLeftToEditor, isUrgent: () => this.isUrgent })) {
          isWhole &&= errors !== null;
          if (!errors || isOvertaken()) return;
          for (const { path, text } of errors.documents) texts.set(path, text);
          found.set(server.key, errors.problems);
          publish(false);
        }
      } catch (error) {
        // An untrusted folder is the usual case in a script, and the editor's diagnostics need no server.
        if (error instanceof ServerRefusal || own.some(({ path }) => this.editor.hasFile(path))) return;
        this.obstacles.add(`${LANGUAGES[server.language].title} files are not checked for errors: ${messageOf(error)}`);
      }
    });
    await Promise.all(checking);
    publish(isWhole);
    this.isDue ||= !isWhole;
    if (isWhole && !isOvertaken() && ![...found.values()].flat().length) this.originals.clear();
  }
}
