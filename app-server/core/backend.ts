import type { Delta } from "../../shared/protocol/events";
import type { OwnMachine } from "../platform/local-machine";
import type { StoreUpkeep } from "../platform/store/backups";
import type { Hosts } from "../platform/store/hosts";
import type { Store } from "../platform/store/store";
import type { Job } from "./sessions/runner";

/** What a server stands on: a laptop, or one space of a team's cluster. */
export interface Site extends OwnMachine {
  store: Store;
  hosts: Hosts;
  /** Of a store in SQLite. A cluster's database is looked after by its operator. */
  upkeep?: StoreUpkeep;
  team?: TeamSite;
  /** `lastWords` runs once this process counts as dead, while the store is still open. */
  close(lastWords: () => Promise<void>): Promise<void>;
}

export interface TeamSite {
  /** Its users get nothing that would run on this host, or reach out from it. */
  isTenant: boolean;
  neighbours: Neighbours;
  /** Around all that a job does. */
  aroundJob(job: Job, run: () => Promise<void>): Promise<void>;
  /** Has some worker run the space's sources. */
  askForKeeper(): Promise<void>;
}

/** The other processes that serve the same space. What they are told only saves them waiting, or is not kept at all. */
export interface Neighbours {
  tell(news: News): void;
  onNews(listener: (news: News) => void): void;
}

export type News =
  | { type: "delta"; sessionId: string; delta: Delta }
  | { type: "logged"; sessionId: string; seq: number; endedAttempts: string[] }
  | { type: "trigger/changed" | "initiative/changed" | "settings" };
