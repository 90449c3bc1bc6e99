import type { Client } from "../shared/client/client";
import { followBackgroundWork, type TurnWatch } from "../shared/client/run-turn";
import { KeyedMutex } from "../shared/util/keyed-mutex";
import { askApprover, requestOf, type Approver } from "./approver";
import type { Link } from "./link";
import { runQueued } from "./turn-stream";

const NO_APPROVER = { decision: "deny", isHeadless: true } as const;

/**
 * The state that all handles of one session share. A connection has one subscription to a session, so their work runs
 * one at a time.
 */
export class SessionConnection {
  readonly #turns = new KeyedMutex();
  readonly #otherClientsApprovals = new Set<string>();
  readonly #asked = new Set<string>();
  #leave = async (): Promise<unknown> => undefined;

  constructor(
    readonly link: Link,
    readonly sessionId: string,
    public approver: Approver | undefined,
  ) {}

  /**
   * Runs `work` after any earlier work on the session, or returns undefined if `signal` aborts first. Afterwards the
   * approver keeps getting the approvals of background agents.
   */
  take<T>(work: (client: Client) => Promise<T>): Promise<T>;
  take<T>(work: (client: Client) => Promise<T>, signal: AbortSignal): Promise<T | undefined>;
  take<T>(work: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
    const run = async (client: Client): Promise<T> => {
      await this.#leave();
      return work(client).finally(() => this.#followInBackground(client));
    };
    return runQueued(
      (turn) => this.#turns.run(this.sessionId, turn),
      () => this.link.during(run),
      signal,
    );
  }

  /** Passes approvals to the approver after an agent was started from outside a turn. */
  listen(): void {
    this.take(async () => undefined).catch(() => undefined);
  }

  approve(own?: Approver): TurnWatch["approve"] {
    return async (approval, isOwn) => {
      const approver = own ?? this.approver;
      if (!approver) {
        // `followBackgroundWork` reports every approval as this client's, so those of other clients have to be
        // remembered.
        if (!isOwn) this.#otherClientsApprovals.add(approval.approvalId);
        return this.#otherClientsApprovals.has(approval.approvalId) ? undefined : NO_APPROVER;
      }
      if (this.#asked.has(approval.approvalId)) return undefined;
      this.#asked.add(approval.approvalId);
      return (await askApprover(approver, await requestOf(this.link.client, this.sessionId, approval))) ?? NO_APPROVER;
    };
  }

  #followInBackground(client: Client): void {
    const leave = new AbortController();
    const following = followBackgroundWork(client, {
      sessionId: this.sessionId,
      approve: this.approve(),
      leave: leave.signal,
    }).catch(() => undefined);
    this.#leave = () => {
      leave.abort();
      return following;
    };
  }
}
