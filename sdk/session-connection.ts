import type { Client } from "../shared/client/client";
import { attend, type TurnWatch } from "../shared/client/run-turn";
import { KeyedMutex } from "../shared/util/keyed-mutex";
import { consult, requestOf, type Approver } from "./approver";
import type { Link } from "./link";
import { whenFree } from "./turn-stream";

const NOBODY = {
  decision: "deny",
  note: "Nobody can approve this here. Do what you can without it, and say what is left.",
} as const;

/** What all the handles of one session share. A connection has one subscription to a session, so they take turns. */
export class SessionConnection {
  readonly #turns = new KeyedMutex();
  readonly #ofOthers = new Set<string>();
  readonly #asked = new Set<string>();
  #leave = async (): Promise<unknown> => undefined;

  constructor(
    readonly link: Link,
    readonly sessionId: string,
    public approver: Approver | undefined,
  ) {}

  /** Nothing, if `signal` aborts before its turn has come. Afterwards the approver still hears what agents ask. */
  take<T>(work: (client: Client) => Promise<T>): Promise<T>;
  take<T>(work: (client: Client) => Promise<T>, signal: AbortSignal): Promise<T | undefined>;
  take<T>(work: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
    const run = async (client: Client): Promise<T> => {
      await this.#leave();
      return work(client).finally(() => this.#attend(client));
    };
    return whenFree(
      (turn) => this.#turns.run(this.sessionId, turn),
      () => this.link.during(run),
      signal,
    );
  }

  /** For when an agent has been set going from outside a turn. */
  listen(): void {
    this.take(async () => undefined).catch(() => undefined);
  }

  approve(own?: Approver): TurnWatch["approve"] {
    return async (approval, isOwn) => {
      const approver = own ?? this.approver;
      if (!approver) {
        // Attending counts every approval as its own, also one that was seen to be another client's.
        if (!isOwn) this.#ofOthers.add(approval.approvalId);
        return this.#ofOthers.has(approval.approvalId) ? undefined : NOBODY;
      }
      if (this.#asked.has(approval.approvalId)) return undefined;
      this.#asked.add(approval.approvalId);
      return (await consult(approver, await requestOf(this.link.client, this.sessionId, approval))) ?? NOBODY;
    };
  }

  #attend(client: Client): void {
    const leave = new AbortController();
    const attended = attend(client, { sessionId: this.sessionId, approve: this.approve(), leave: leave.signal }).catch(
      () => undefined,
    );
    this.#leave = () => (leave.abort(), attended);
  }
}
