// A request's worst-case cost is reserved before it is sent, so requests that run side by side cannot pass a budget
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

/** Nothing announces that another process has settled a request, or has died. */
const POLL_MS = 250;

/** This process's requests under way, with the budgets that they count against. A reservation that could not be deleted, from a full disk say, is not among them. */
const underWay = new Map<string, Budget[]>();

export interface Claim {
  sessionId?: string;
  cost: Spend;
  /** Read inside the transaction. It throws if a budget is spent. */
  budgets(store: Store): Promise<Budget[]>;
  signal: AbortSignal;
  /** Wraps a wait for other requests. */
  whileWaiting?<T>(wait: () => Promise<T>): Promise<T>;
}

/** Frees a reservation. Call it once the real cost is in the log, so that the request is never counted as nothing. */
export type Settle = (spent: Spend) => Promise<void>;

export class Reservations {
  /** By budget: the requests that wait for room in it. Only the first of each queue reads the store. */
  private readonly queues = new KeyedMutex();
  private readonly waitingSessions = new Map<Claim, string | undefined>();
  private readonly sleepers = new Set<() => void>();

  constructor(
    private readonly store: Store,
    private readonly hosts: Hosts,
  ) {}

  /** Waits while other requests may use up what is left of a budget. */
  async reserve(claim: Claim): Promise<Settle> {
    const id = randomUUID();
    underWay.set(id, []);
    try {
      const full = await this.tryReserve(id, claim);
      if (full) {
        const wait = (): Promise<void> => this.waitForRoom(id, claim, full);
        await (claim.whileWaiting?.(wait) ?? wait());
      }
    } catch (error) {
      underWay.delete(id);
      throw error;
    }
    return (spent) => this.settle(id, spent);
  }

  isWaiting(sessionId: string): boolean {
    return [...this.waitingSessions.values()].includes(sessionId);
  }

  /** Returns the key of a budget that has no room, or undefined once the cost is reserved. */
  private tryReserve(id: string, claim: Claim): Promise<string | undefined> {
    return this.store.writeSpending(async (store) => {
      const budgets = await claim.budgets(store);
      const others = this.live(await store.spending.reservations());
      const full = budgets.find((budget) => {
        const costs = others.filter((other) => other.budgets.includes(budget.key)).map(({ cost }) => cost);
        return costs.length && wouldExceed(budget, [...costs, claim.cost].reduce(addSpend, budget.spent));
      });
      if (full) return full.key;
      const reservation = { id, host: this.hosts.self, budgets: budgets.map(({ key }) => key), cost: claim.cost };
      await store.spending.setReservations([...others, reservation]);
      underWay.set(id, budgets);
      return undefined;
    });
  }

  private async waitForRoom(id: string, claim: Claim, first: string): Promise<void> {
    this.waitingSessions.set(claim, claim.sessionId);
    try {
      for (let full: string | undefined = first; full;) {
        const key: string = full;
        full = await this.queues.run(key, () => this.waitAtFront(id, claim, key), claim.signal);
      }
    } finally {
      this.waitingSessions.delete(claim);
    }
  }

  /** Tries until the budget `key` has room. Returns what `tryReserve` then does. */
  private async waitAtFront(id: string, claim: Claim, key: string): Promise<string | undefined> {
    for (;;) {
      const full = await this.tryReserve(id, claim);
      if (full !== key) return full;
      await this.sleep(claim.signal);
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
        for (const budget of underWay.get(id) ?? []) await budget.record?.(store, spent);
      });
    } catch (error) {
      serverLog("Cannot settle a request's cost", error);
    }
    underWay.delete(id);
    for (const wake of this.sleepers) wake();
  }

  private live(reservations: Reservation[]): Reservation[] {
    const { hosts } = this;
    return liveAmong(hosts, reservations).filter(({ id, host }) => host !== hosts.self || underWay.has(id));
  }
}
