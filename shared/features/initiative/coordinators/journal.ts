// What the three coordinators have in common: state that is saved before it counts, events, and a clock.

import * as z from "zod";
import { describeIssues, messageOf, TillerError } from "../../../protocol/errors";
import { backoffDelay } from "../../../util/backoff";
import { KeyedMutex } from "../../../util/keyed-mutex";
import { truncate, textHead } from "../../../util/truncate";

export interface Project {
  id: string;
  title: string;
  description?: string;
}

export interface CoordinatorEvent {
  type: string;
  at: number;
  [field: string]: unknown;
}

export interface CoordinatorOptions<State> {
  project?: Project;
  /** As `saveState` was last given it. */
  state?: State | null;
  saveState?: (state: State) => unknown;
  onEvent?: (event: CoordinatorEvent) => unknown;
  /** In milliseconds. */
  now?: () => number;
}

export class Journal<State extends { lastError: string | null }> {
  readonly now: () => number;
  private readonly mutex = new KeyedMutex();
  /** What has happened in the world, and could not be saved yet. */
  private readonly owed: ((draft: State) => void)[] = [];

  constructor(
    private readonly options: CoordinatorOptions<State>,
    public state: State,
  ) {
    this.now = options.now ?? Date.now;
  }

  /** Changes take turns, and hold only once they are saved. One that returns `false` has changed nothing. */
  commit<T>(change: (draft: State) => T): Promise<T> {
    return this.mutex.run("state", async () => {
      const [draft, owed] = [structuredClone(this.state), this.owed.length];
      for (const settle of this.owed) settle(draft);
      const value = change(draft);
      if (value === false && !owed) return value;
      await this.options.saveState?.(structuredClone(draft));
      this.state = draft;
      this.owed.splice(0, owed);
      return value;
    });
  }

  /** For an outcome, which is true whether or not it can be saved now. It goes with the next change that can. */
  async record(change: (draft: State, at: number) => void): Promise<void> {
    const at = this.now();
    this.owed.push((draft) => change(draft, at));
    await this.catchUp().catch((error: unknown) => this.fail(error));
  }

  async catchUp(): Promise<void> {
    if (this.owed.length) await this.commit(() => false);
  }

  /** For a failure that may be the saving itself. */
  fail(error: unknown): { status: "failed"; error: string } {
    this.state.lastError = messageOf(error);
    this.emit("error", { error: this.state.lastError });
    return { status: "failed", error: this.state.lastError };
  }

  /** A listener's failure is its own. */
  emit(type: string, fields: object = {}): void {
    const event = { ...structuredClone(fields), type, at: this.now(), projectId: this.options.project?.id };
    void (async () => this.options.onEvent?.(event))().catch(() => undefined);
  }
}

export function restore<State extends { version: 1 }>(given: State | null | undefined, blank: State): State {
  if (!given) return blank;
  const wrong = Object.entries(blank).find(
    ([key, value]) => !(key in given) || Array.isArray(value) !== Array.isArray(given[key as keyof State]),
  );
  if (given.version === blank.version && !wrong) return structuredClone(given);
  throw new TillerError(
    "invalidParams",
    `This is no state that the coordinator has saved: see its "${wrong?.[0] ?? "version"}".`,
  );
}

export function checked<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TillerError("invalidParams", `${what}: ${textHead(describeIssues(parsed.error), 500)}.`);
}

/** How long a coordinator pauses after this many failures in a row. */
export function backoff(baseMs: number, failures: number): number {
  return backoffDelay(failures - 1, { baseMs, capMs: 256 * baseMs });
}

/** What a host's function returned: a text, or an object with a `summary`. */
export function summaryOf(result: unknown): string {
  const summary = typeof result === "string" ? result : (result as { summary?: unknown } | undefined)?.summary;
  return typeof summary === "string" ? truncate(summary, 1000) : "";
}

export const Words = z.string().trim().min(1);
export const StableId = z.string().min(1).max(500);
export const Milliseconds = z.number().min(0);
