// A request's worst-case cost is reserved before it is sent, so that concurrent requests cannot exceed a budget
// together. While any of a budget remains, one request may always run.

import { randomUUID } from "node:crypto";
import type { Spend } from "../../../shared/protocol/spend";
import { addSpend } from "../../../shared/state/spend";
import { KeyedMutex } from "../../../shared/util/keyed-mutex";
import { serverLog } from "../../platform/server-log";
import { liveAmong } from "../../platform/store/claims";
import type { Hosts } from "../../platform/store/hosts";
import type { Reservation } from "../../platform/store/spending";
import type { Store } from "../../platform/store/store";
import { wouldExceed, type Budget } from "./budget";

/** The store is polled, because nothing announces that another process has settled a request or has died. */
const POLL_MS = 250;

/**
 * This process's running requests, with the budgets that they count against. A stored reservation of this process that
 * is not here could not be deleted, as on a full disk, and is ignored.
 */
const runningRequests = new Map<string, Budget[]>();

export interface ReservationRequest {
  sessionId?: string;
  cost: Spend;
  /** Runs inside the transaction, and throws if a budget is spent. */
  budgets(store: Store): Promise<Budget[]>;
  signal: AbortSignal;
  /** Wraps a wait for other requests. */
  whileWaiting?<T>(wait: () => Promise<T>): Promise<T>;
}

/**
 * Frees a reservation. Call it only once the real cost is in the log, so that the request is counted at every moment.
 */
export type Settle = (spent: Spend) => Promise<void>;

export class Reservations {
  /**
   * A queue for each budget, of the requests that wait for room in it. Only the first of each queue reads the store.
   */
  private readonly queues = new KeyedMutex();
  private readonly waitingSessions = new Map<ReservationRequest, string | undefined>();
  private readonly sleepers = new Set<() => void>();

  constructor(
    private readonly store: Store,
    private readonly hosts: Hosts,
  ) {}

  /** Waits while other requests may use up what is left of a budget. */
  async reserve(request: ReservationRequest): Promise<Settle> {
    const id = randomUUID();
    runningRequests.set(id, []);
    try {
      const full = await this.tryReserve(id, request);
      if (full) {
        const wait = (): Promise<void> => this.waitForRoom(id, request, full);
        await (request.whileWaiting?.(wait) ?? wait());
      }
    } catch (error) {
      runningRequests.delete(id);
      throw error;
    }
    return (spent) => this.settle(id, spent);
  }

  isWaiting(sessionId: string): boolean {
    return [...this.waitingSessions.values()].includes(sessionId);
  }

  /** Returns the key of a budget that has no room, or undefined once the cost is reserved. */
  private tryReserve(id: string, request: ReservationRequest): Promise<string | undefined> {
    return this.store.writeSpending(async (store) => {
      const budgets = await request.budgets(store);
      const others = this.live(await store.spending.reservations());
      const full = budgets.find((budget) => {
        const costs = others.filter((other) => other.budgets.includes(budget.key)).map(({ cost }) => cost);
        return costs.length && wouldExceed(budget, [...costs, request.cost].reduce(addSpend, budget.spent));
      });
      if (full) return full.key;
      const reservation = { id, host: this.hosts.self, budgets: budgets.map(({ key }) => key), cost: request.cost };
      await store.spending.setReservations([...others, reservation]);
      runningRequests.set(id, budgets);
      return undefined;
    });
  }

  private async waitForRoom(id: string, request: ReservationRequest, first: string): Promise<void> {
    this.waitingSessions.set(request, request.sessionId);
    try {
      for (let full: string | undefined = first; full;) {
        const key: string = full;
        full = await this.queues.run(key, () => this.waitAtFront(id, request, key), request.signal);
      }
    } finally {
      this.waitingSessions.delete(request);
    }
  }

  /**
   * Retries until the budget `key` has room. Returns the key of another full budget, or undefined once the cost is
   * reserved.
   */
  private async waitAtFront(id: string, request: ReservationRequest, key: string): Promise<string | undefined> {
    for (;;) {
      const full = await this.tryReserve(id, request);
      if (full !== key) return full;
      await this.sleep(request.signal);
    }
  }

  private async sleep(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.sleepers.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MS);
      this.sleepers.add(wake);
      signal.addEventListener("abort", wake);
    });
    signal.throwIfAborted();
  }

  private async settle(id: string, spent: Spend): Promise<void> {
    try {
      await this.store.writeSpending(async (store) => {
        const all = await store.spending.reservations();
        await store.spending.setReservations(all.filter((other) => other.id !== id));
        for (const budget of runningRequests.get(id) ?? []) await budget.record?.(store, spent);
      });
    } catch (error) {
      serverLog("Cannot settle a request's cost", error);
    }
    runningRequests.delete(id);
    for (const wake of this.sleepers) wake();
  }

  private live(reservations: Reservation[]): Reservation[] {
    const { hosts } = this;
    return liveAmong(hosts, reservations).filter(({ id, host }) => host !== hosts.self || runningRequests.has(id));
  }
}
