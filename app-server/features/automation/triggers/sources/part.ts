// A source is made of parts that run, and fail, on their own: its webhook, its polling, its timer, its watcher.

import { setTimeout as sleep } from "node:timers/promises";
import type { Receipt } from "../../../../../shared/features/triggers/protocol";
import type { TriggerSource } from "../../../../../shared/features/triggers/settings";
import { isKind, messageOf } from "../../../../../shared/protocol/errors";
import { backoffDelay } from "../../../../../shared/util/backoff";
import type { Services } from "../../../../core/services";
import type { Incoming } from "../incoming";

export interface Control {
  signal: AbortSignal;
  /** Says that the part is up, and how it is doing. */
  show: (detail: string, problem?: string) => void;
}

/** It goes on until the signal aborts, or until nothing is left for it to do. */
export type Work = (control: Control) => Promise<void>;

/** A trigger, less what all of a source's have in common. */
export type Occurrence = Omit<Incoming, "cwd" | "source" | "isOutside">;

export interface SourceContext extends Control {
  services: Services;
  name: string;
  source: TriggerSource;
  /** A real path. */
  project: string;
  emit: (occurrence: Occurrence) => Promise<Receipt>;
}

const BACKOFF = { baseMs: 2000, capMs: 600_000 };
const LONGEST_TIMER_MS = 20_000;

/** Keeps work going. What fails is tried again, ever less often, unless the settings are at fault. */
export class Part {
  detail = "Starting";
  problem: string | null = null;
  isRunning = true;
  /** Until it has come up or failed for the first time. */
  readonly started: Promise<void>;
  private readonly ended: Promise<void>;
  private readonly stopper = new AbortController();

  constructor(work: Work, onChange: () => void) {
    let onStart: () => void;
    this.started = new Promise((resolve) => (onStart = resolve));
    this.ended = this.keepUp(work, () => {
      onStart();
      if (!this.stopper.signal.aborted) onChange();
    });
  }

  stop(): Promise<void> {
    this.stopper.abort();
    return this.ended;
  }

  private async keepUp(work: Work, onChange: () => void): Promise<void> {
    const { signal } = this.stopper;
    const show = (detail: string, problem?: string): void => {
      if (detail === this.detail && (problem ?? null) === this.problem) return;
      [this.detail, this.problem] = [detail, problem ?? null];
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

/** By the wall clock, since timers stand still while a laptop sleeps. An abort ends it early. */
export async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  while (Date.now() < time && !signal.aborted)
    await sleep(Math.min(time - Date.now(), LONGEST_TIMER_MS), undefined, { signal }).catch(() => undefined);
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));
}
