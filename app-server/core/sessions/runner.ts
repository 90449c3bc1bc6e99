import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { Decide } from "./batch";

/** The handle through which a step reads its session and appends to it, under one lease. */
export interface SessionRunner {
  readonly sessionId: string;
  readonly epoch: number;
  /** False once the lease has moved on, or the process is shutting down. */
  isCurrent(): boolean;
  /**
   * The latest state that this process knows. Another process's change may arrive late, but `append` decides on the
   * true state.
   */
  state(): SessionState;
  /** Calls `listener` after each change of the state, and when `isCurrent` turns false. Returns what removes it. */
  onChange(listener: (state: SessionState) => void): () => void;
  /** The events after `seq`, up to `state()`. */
  eventsAfter(seq: number): Promise<SessionEvent[]>;
  append(decide: Decide): Promise<SessionState>;
  /** Aborts when the turn is cancelled, the lease is lost, or the process is told to end. */
  signalFor(turnId: string): AbortSignal;
  /** Aborts once the user has sent a message to the running turn. */
  interjection(): AbortSignal;
  /** Gives up the step's scheduler slot for the rest of the step, and then calls `wait`. */
  withoutSlot<T>(wait: () => Promise<T>): Promise<T>;
  /** Runs a step in one of the process's slots. The step is skipped if `signal` aborts first. */
  inSlot(step: () => Promise<void>, signal: AbortSignal): Promise<void>;
}

export type Advance = (runner: SessionRunner) => Promise<void>;
