import type { Delta } from "../../shared/protocol/events";
import type { Notification, Payload } from "../../shared/protocol/methods";
import type { LocalMachine } from "../platform/local-machine";
import type { StoreUpkeep } from "../platform/store/backups";
import type { Hosts } from "../platform/store/hosts";
import type { Store } from "../platform/store/store";
import type { SessionRunner } from "./sessions/runner";

/** What a server runs on: the local machine, or one space of a cluster. */
export interface Backend extends LocalMachine {
  store: Store;
  hosts: Hosts;
  /** Backs up and maintains a SQLite store. A cluster has none, because its operator maintains the database. */
  upkeep?: StoreUpkeep;
  cluster?: ClusterBackend;
  /** `afterLeaving` runs once this process counts as dead, while the store is still open. */
  close(afterLeaving: () => Promise<void>): Promise<void>;
}

export interface ClusterBackend {
  /** A tenant's users may run nothing on this host, and make no network request from it. */
  isTenant: boolean;
  pubSub: PubSub;
  /** Wraps all the work of one runner. */
  aroundRunner(runner: SessionRunner, run: () => Promise<void>): Promise<void>;
  /** Asks for one process of the cluster to run the features' `lead`. */
  requestLeader(): Promise<void>;
}

/**
 * Messages between the processes that serve one space. A message may be lost, so it carries only hints and streamed
 * text.
 */
export interface PubSub {
  publish(message: PubSubMessage): void;
  subscribe(listener: (message: PubSubMessage) => void): void;
}

export type PubSubMessage =
  | { type: "delta"; sessionId: string; delta: Delta }
  | { type: "logged"; sessionId: string; seq: number; endedAttempts: string[] }
  | { type: ChangeNotification | "settings" };

/** A notification that says only that a list has changed. */
export type ChangeNotification = {
  [N in Notification]: Payload<N> extends Record<string, never> ? N : never;
}[Notification];
