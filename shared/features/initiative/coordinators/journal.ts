// What the three coordinators share: state that changes only once it is saved, events, a clock, and input validation.

import * as z from "zod";
import { describeIssues, messageOf, TillerError } from "../../../protocol/errors";
import { backoffDelay } from "../../../util/backoff";
import { KeyedMutex } from "../../../util/keyed-mutex";
import { PLAIN_WORDING } from "../../../util/plain-wording";
import { textHead, truncate } from "../../../util/truncate";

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
  /** The state that was last passed to `saveState`. */
  state?: State | null;
  saveState?: (state: State) => unknown;
  onEvent?: (event: CoordinatorEvent) => unknown;
  /** The clock, in milliseconds. Default: `Date.now`. */
  now?: () => number;
}

export class Journal<State extends { lastError: string | null }> {
  readonly now: () => number;
  private readonly mutex = new KeyedMutex();
  /** Outcomes that have already happened, but could not be saved yet. */
  private readonly unsaved: ((draft: State) => void)[] = [];

  constructor(
    private readonly options: CoordinatorOptions<State>,
    public state: State,
  ) {
    this.now = options.now ?? Date.now;
  }

  /**
   * Applies changes one at a time, and each takes effect only once it is saved. A change returns `false` if it changed
   * nothing.
   */
  commit<T>(change: (draft: State) => T): Promise<T> {
    return this.mutex.run("state", async () => {
      const draft = structuredClone(this.state);
      const unsaved = this.unsaved.length;
      for (const settle of this.unsaved) settle(draft);
      const value = change(draft);
      if (value === false && !unsaved) return value;
      await this.options.saveState?.(structuredClone(draft));
      this.state = draft;
      this.unsaved.splice(0, unsaved);
      return value;
    });
  }

  /**
   * Records an outcome, which has happened even if it cannot be saved now. In that case it is saved with the next
   * change.
   */
  async record(change: (draft: State, at: number) => void): Promise<void> {
    const at = this.now();
    this.unsaved.push((draft) => change(draft, at));
    await this.flush().catch((error: unknown) => this.fail(error));
  }

  async flush(): Promise<void> {
    if (this.unsaved.length) await this.commit(() => false);
  }

  /** Records an error in memory only, because saving may be what failed. */
  fail(error: unknown): { status: "failed"; error: string } {
    this.state.lastError = messageOf(error);
    this.emit("error", { error: this.state.lastError });
    return { status: "failed", error: this.state.lastError };
  }

  /** An error in the listener is ignored. */
  emit(type: string, fields: object = {}): void {
    const event = { ...structuredClone(fields), type, at: this.now(), projectId: this.options.project?.id };
    void (async () => this.options.onEvent?.(event))().catch(() => undefined);
  }
}

export function restoreState<State extends { version: 1 }>(given: State | null | undefined, blank: State): State {
  if (!given) return blank;
  const wrong = Object.entries(blank).find(
    ([key, value]) => !(key in given) || Array.isArray(value) !== Array.isArray(given[key as keyof State]),
  );
  if (given.version === blank.version && !wrong) return structuredClone(given);
  throw new TillerError(
    "invalidParams",
    `Invalid saved state for this coordinator: check its "${wrong?.[0] ?? "version"}" field.`,
  );
}

export function parseOrThrow<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value, PLAIN_WORDING);
  if (parsed.success) return parsed.data;
  throw new TillerError("invalidParams", `${what}: ${textHead(describeIssues(parsed.error), 500)}.`);
}

/** How long a coordinator pauses after this many failures in a row. */
export function backoff(baseMs: number, failures: number): number {
  return backoffDelay(failures - 1, { baseMs, capMs: 256 * baseMs });
}

/** Reads the summary from a host function's result, which is a string or an object with a `summary`. */
export function summaryOf(result: unknown): string {
  const summary = typeof result === "string" ? result : (result as { summary?: unknown } | undefined)?.summary;
  return typeof summary === "string" ? truncate(summary, 1000) : "";
}

export const NonEmptyText = z.string().trim().min(1);
export const StableId = z.string().min(1).max(500);
export const Milliseconds = z.number().min(0);
