// What the budgets need beside the logs. Both records are small, so each is one document.

import type { Spend } from "../../../shared/protocol/spend";
import { NO_SPEND } from "../../../shared/state/spend";
import { today, type Documents } from "./side-tables";

const RESERVATIONS = "spend reservations";
const AUTOMATION = "spend of automation";

/** The most that a request under way can cost. */
export interface Reservation {
  id: string;
  /** The process that sends the request. The reservation is void once that process has died. */
  host: string;
  /** The keys of the budgets that it counts against. */
  budgets: string[];
  cost: Spend;
}

/** Change these records only inside `Store.writeSpending`. */
export class Spending {
  constructor(private readonly documents: Documents) {}

  async reservations(): Promise<Reservation[]> {
    return (await this.documents.get<Reservation[]>(RESERVATIONS)) ?? [];
  }

  setReservations(reservations: Reservation[]): Promise<void> {
    return this.documents.put(RESERVATIONS, reservations);
  }

  /** What triggers and initiative have spent today, since the user last resumed them. */
  async ofAutomation(): Promise<{ spent: Spend; updatedAt: number }> {
    const stored = await this.documents.get<{ day: string; spent: Spend; updatedAt: number }>(AUTOMATION);
    return stored?.day === today() ? stored : { spent: NO_SPEND, updatedAt: Date.now() };
  }

  setOfAutomation(spent: Spend): Promise<void> {
    return this.documents.put(AUTOMATION, { day: today(), spent, updatedAt: Date.now() });
  }
}
