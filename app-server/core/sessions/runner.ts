import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { Decide } from "./batch";

/** "Advance this session", under one lease. All that a step writes goes through it. */
export interface SessionRunner {
  readonly sessionId: string;
  readonly epoch: number;
  /** False once the lease has passed on, or the process is leaving. */
  isCurrent(): boolean;
  /** As last heard. What another process has said may be a moment late; `append` decides on the true state. */
  state(): SessionState;
  /** The events after `seq`, up to `state()`. */
  eventsAfter(seq: number): Promise<SessionEvent[]>;
  append(decide: Decide): Promise<SessionState>;
  /** Aborts when the turn is cancelled, the lease is lost, or the process is told to end. */
  signalFor(turnId: string): AbortSignal;
  /** Aborts once the user has said something to the running turn. */
  interjection(): AbortSignal;
  /** Gives up the step's slot, for the rest of the step. */
  withoutSlot<T>(wait: () => Promise<T>): Promise<T>;
  /** Runs a step in one of the process's slots. The step is skipped if `signal` aborts first. */
  inSlot(step: () => Promise<void>, signal: AbortSignal): Promise<void>;
}

export type Advance = (runner: SessionRunner) => Promise<void>;
