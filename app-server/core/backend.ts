import type { Delta } from "../../shared/protocol/events";
import type { Notification, Payload } from "../../shared/protocol/methods";
import type { LocalMachine } from "../platform/local-machine";
import type { StoreUpkeep } from "../platform/store/backups";
import type { Hosts } from "../platform/store/hosts";
import type { Store } from "../platform/store/store";
import type { SessionRunner } from "./sessions/runner";

/** What a server stands on: a laptop, or one space of a team's cluster. */
export interface Backend extends LocalMachine {
  store: Store;
  hosts: Hosts;
  /** Of a store in SQLite. A cluster's database is looked after by its operator. */
  upkeep?: StoreUpkeep;
  cluster?: ClusterBackend;
  /** `lastWords` runs once this process counts as dead, while the store is still open. */
  close(afterLeaving: () => Promise<void>): Promise<void>;
}

export interface ClusterBackend {
  /** Its users get nothing that would run on this host, or reach out from it. */
  isTenant: boolean;
  pubSub: PubSub;
  /** Around all that a job does. */
  aroundRunner(runner: SessionRunner, run: () => Promise<void>): Promise<void>;
  /** Asks for one process of the cluster to run the features' `lead`. */
  requestLeader(): Promise<void>;
}

/** The other processes that serve the same space. What they are told only saves them waiting, or is not kept at all. */
export interface PubSub {
  publish(news: PubSubMessage): void;
  subscribe(listener: (news: PubSubMessage) => void): void;
}

export type PubSubMessage =
  | { type: "delta"; sessionId: string; delta: Delta }
  | { type: "logged"; sessionId: string; seq: number; endedAttempts: string[] }
  | { type: ChangeNotification | "settings" };

/** A notification that says only that a list has changed. */
export type ChangeNotification = {
  [N in Notification]: Payload<N> extends Record<string, never> ? N : never;
}[Notification];
