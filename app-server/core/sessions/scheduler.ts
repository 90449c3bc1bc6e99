import { setMaxListeners } from "node:events";
import PQueue from "p-queue";
import { problemOf, type Problem } from "../../../shared/protocol/errors";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { isSteeringMessage } from "../../../shared/state/status";
import { serverLog } from "../../platform/server-log";
import type { Hosts } from "../../platform/store/hosts";
import type { Store } from "../../platform/store/store";
import type { FeatureRules } from "../feature-rules";
import type { Change } from "./batch";
import type { Feed } from "./feed";
import { LeaseLost } from "./lease";
import type { SessionLog } from "./log";
import type { Advance, SessionRunner } from "./runner";
import { endTurn } from "./turn-transitions";

const DEFAULT_SLOTS = 8;
const DEFAULT_AGENT_SLOTS = 50;
const PAUSE_AFTER_FAULT_MS = 1000;

interface Running {
  epoch: number;
  /** The newest change that this process has seen. */
  latest: Change;
  /** The events that the runner has not yet taken, kept so that it need not read them back from the store. */
  unreadEvents: SessionEvent[];
  turns: Map<string, AbortController>;
  interjection: AbortController;
  listeners: Set<(state: SessionState) => void>;
  isQueued: boolean;
  leaveSlot: () => void;
  done: Promise<void>;
}

function notify({ listeners, latest }: Running): void {
  for (const listener of listeners) listener(latest.state);
}

/** Starts a runner for each session whose lease this process holds. */
export class Scheduler {
  private readonly running = new Map<string, Running>();
  private readonly slots = new PQueue({ concurrency: DEFAULT_SLOTS });
  /** A separate pool, so that the user's own chat never waits behind its agents. */
  private readonly agentSlots = new PQueue({ concurrency: DEFAULT_AGENT_SLOTS });
  /**
   * Why a session's last step could not be logged. The turn then fails, because retrying would pay for the same request
   * over and over.
   */
  private readonly faults = new Map<string, Problem>();
  private phase: "open" | "draining" | "stopping" = "open";

  constructor(
    private readonly parts: { store: Store; log: SessionLog; hosts: Hosts; feed: Feed; features: FeatureRules },
    private readonly advance: Advance,
  ) {
    parts.log.onChange((change) => this.onLogChange(change));
  }

  setSlots(sessions = DEFAULT_SLOTS, agents = DEFAULT_AGENT_SLOTS): void {
    this.slots.concurrency = sessions;
    this.agentSlots.concurrency = agents;
  }

  isBusy(): boolean {
    return this.running.size > 0;
  }

  /** Whether the session is only waiting for a slot. */
  isQueued(sessionId: string): boolean {
    return Boolean(this.running.get(sessionId)?.isQueued);
  }

  async idle(): Promise<void> {
    while (this.isBusy()) await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  /**
   * Lets the running steps finish, and starts no more. Resolves when all have finished, or only that of `sessionId`.
   */
  async drain(sessionId?: string): Promise<void> {
    if (this.phase === "open") this.phase = "draining";
    this.running.forEach(notify);
    await (sessionId === undefined ? this.idle() : this.running.get(sessionId)?.done);
  }

  /** Aborts the steps under way. They still log what they have. */
  stop(): Promise<void> {
    this.phase = "stopping";
    for (const { turns } of this.running.values()) turns.forEach((turn) => turn.abort());
    this.running.forEach(notify);
    return this.idle();
  }

  private onLogChange(change: Change): void {
    const { state, lease, revision } = change;
    const running = this.running.get(state.sessionId);
    if (!running) {
      if (lease.holder === this.parts.hosts.self && this.phase === "open") this.start(change);
      return;
    }
    if (revision < running.latest.revision) return;
    running.latest = change;
    running.unreadEvents.push(...change.events);
    if (lease.epoch !== running.epoch) running.turns.forEach((turn) => turn.abort());
    else if (state.turn?.cancelRequested) this.controllerOf(running, state.turn.turnId).abort();
    else if (state.inbox.some(isSteeringMessage)) running.interjection.abort();
    notify(running);
    // This is a restart, since a lease that was released and taken again would be two epochs on. The old runner may
    // never end.
    if (lease.epoch === running.epoch + 1 && lease.holder === this.parts.hosts.self) {
      running.leaveSlot();
      this.running.delete(state.sessionId);
      this.onLogChange(change);
    }
  }

  private start(change: Change): void {
    const { sessionId } = change.state;
    const running: Running = {
      epoch: change.lease.epoch,
      latest: change,
      unreadEvents: [],
      turns: new Map(),
      interjection: new AbortController(),
      listeners: new Set(),
      isQueued: false,
      leaveSlot: () => undefined,
      done: Promise.resolve(),
    };
    this.running.set(sessionId, running);
    running.done = this.run(this.runnerOf(sessionId, running))
      .catch(async (error: unknown) => {
        if (error instanceof LeaseLost) return;
        if (!this.faults.has(sessionId)) {
          serverLog(`Cannot advance session ${sessionId}`, error);
          this.faults.set(sessionId, problemOf(error));
          this.parts.feed.reportFault(sessionId, problemOf(error));
        }
        await new Promise((resolve) => setTimeout(resolve, PAUSE_AFTER_FAULT_MS));
      })
      .finally(() => {
        if (this.running.get(sessionId) !== running) return;
        this.running.delete(sessionId);
        // The session may have been woken again while this runner was finishing.
        if (running.latest.lease.epoch !== running.epoch) this.onLogChange(running.latest);
      });
  }

  private async run(runner: SessionRunner): Promise<void> {
    const fault = this.faults.get(runner.sessionId);
    if (fault) await runner.append((state) => endTurn(state, "failed", fault));
    this.faults.delete(runner.sessionId);
    await this.advance(runner);
  }

  private runnerOf(sessionId: string, running: Running): SessionRunner {
    return {
      sessionId,
      epoch: running.epoch,
      isCurrent: () => this.phase === "open" && running.latest.lease.epoch === running.epoch,
      state: () => running.latest.state,
      onChange(listener) {
        running.listeners.add(listener);
        return () => running.listeners.delete(listener);
      },
      eventsAfter: async (seq) => {
        const unreadEvents = running.unreadEvents.splice(0).filter((event) => event.seq > seq);
        const isWhole = unreadEvents.length === running.latest.state.seq - seq;
        return isWhole ? unreadEvents : this.parts.store.eventsAfter(sessionId, seq);
      },
      append: async (decide) => {
        const change = await this.parts.log.append(sessionId, decide, running.epoch);
        // An append that adds nothing is not published, and may still have read a newer state.
        if (change.revision > running.latest.revision) this.onLogChange(change);
        return change.state;
      },
      signalFor: (turnId) => this.controllerOf(running, turnId).signal,
      interjection() {
        // Calls that run in parallel share one signal.
        if (running.interjection.signal.aborted) running.interjection = new AbortController();
        return running.latest.state.inbox.some(isSteeringMessage) ? AbortSignal.abort() : running.interjection.signal;
      },
      withoutSlot(wait) {
        running.leaveSlot();
        return wait();
      },
      inSlot: async (step, signal) => {
        let started: Promise<void> | undefined;
        const run = (): Promise<void> =>
          new Promise((resolve) => {
            running.isQueued = false;
            running.leaveSlot = resolve;
            started = this.phase === "open" ? step() : Promise.resolve();
            started.then(resolve, () => resolve());
          });
        running.isQueued = true;
        // On an abort the queue rejects at once, while a step that has begun still has results to log.
        await this.poolOf(running.latest.state)
          .add(run, { signal })
          .catch(() => undefined);
        running.isQueued = false;
        await started;
      },
    };
  }

  private poolOf(state: SessionState): PQueue {
    return this.parts.features.kindOf(state).pool === "background" ? this.agentSlots : this.slots;
  }

  private controllerOf({ turns }: Running, turnId: string): AbortController {
    const controller = turns.get(turnId) ?? new AbortController();
    // Each of a reply's parallel calls adds a listener, which Node would warn of as a leak.
    setMaxListeners(0, controller.signal);
    turns.set(turnId, controller);
    if (this.phase === "stopping") controller.abort();
    return controller;
  }
}
