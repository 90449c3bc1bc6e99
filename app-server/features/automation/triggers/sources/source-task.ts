// A source is made of tasks that run and fail independently: its webhook, its polling, its timer or its file watcher.

import { setTimeout as sleep } from "node:timers/promises";
import type { Receipt } from "../../../../../shared/features/triggers/protocol";
import type { TriggerSource } from "../../../../../shared/features/triggers/settings";
import { isKind, messageOf } from "../../../../../shared/protocol/errors";
import { backoffDelay } from "../../../../../shared/util/backoff";
import type { Services } from "../../../../core/services";
import type { IncomingTrigger } from "../incoming";

export interface TaskControl {
  signal: AbortSignal;
  /** Reports that the task is running, with its state and any problem. */
  show: (detail: string, problem?: string) => void;
}

/** Runs until the signal aborts, or until it has nothing left to do. */
export type SourceWork = (control: TaskControl) => Promise<void>;

/** An incoming trigger without the fields that all of a source's triggers share. */
export type SourceEvent = Omit<IncomingTrigger, "cwd" | "source" | "isOutside">;

export interface SourceContext extends TaskControl {
  services: Services;
  name: string;
  source: TriggerSource;
  /** The project's real path. */
  project: string;
  emit: (event: SourceEvent) => Promise<Receipt>;
}

const BACKOFF = { baseMs: 2000, capMs: 600_000 };
const LONGEST_TIMER_MS = 20_000;

/** Keeps a source's work running. A failure is retried with backoff, unless the settings are at fault. */
export class SourceTask {
  detail = "Starting";
  problem: string | null = null;
  isRunning = true;
  /** Resolves when the task has started or failed for the first time. */
  readonly started: Promise<void>;
  private readonly ended: Promise<void>;
  private readonly stopper = new AbortController();

  constructor(work: SourceWork, onChange: () => void) {
    let onStart: () => void;
    this.started = new Promise((resolve) => {
      onStart = resolve;
    });
    this.ended = this.runWithRetries(work, () => {
      onStart();
      if (!this.stopper.signal.aborted) onChange();
    });
  }

  stop(): Promise<void> {
    this.stopper.abort();
    return this.ended;
  }

  private async runWithRetries(work: SourceWork, onChange: () => void): Promise<void> {
    const { signal } = this.stopper;
    const show = (detail: string, problem?: string): void => {
      if (detail === this.detail && (problem ?? null) === this.problem) return;
      this.detail = detail;
      this.problem = problem ?? null;
      onChange();
    };
    for (let retry = 0; !signal.aborted; retry++) {
      try {
        await work({ signal, show });
        break;
      } catch (error) {
        show("Not running", messageOf(error));
        if (isKind(error, "invalidSettings", "invalidParams")) break;
      }
      await sleepUntil(Date.now() + backoffDelay(retry, BACKOFF), signal);
    }
    this.isRunning = false;
    onChange();
  }
}

/** Waits by the wall clock, since timers stand still while a laptop sleeps. An abort ends the wait early. */
export async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  while (Date.now() < time && !signal.aborted)
    await sleep(Math.min(time - Date.now(), LONGEST_TIMER_MS), undefined, { signal }).catch(() => undefined);
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));
}
