import type { ThreadOptions } from "../../shared/client/thread";
import type { Method, Notification, Params, Payload, Result } from "../../shared/protocol/methods";
import type { AskEditor } from "../platform/environment/editors";
import type { HostKind } from "../platform/store/hosts";

/** Resolves once the transport has taken the notification, which is how a slow client is noticed. */
export type Notify = <N extends Notification>(name: N, payload: Payload<N>) => Promise<void>;

/** One connected client, as a handler sees it. */
export class Peer {
  private readonly held = new Map<string, () => void>();
  private isClosed = false;

  constructor(
    readonly notify: Notify,
    readonly ask: AskEditor,
  ) {}

  /** Calls `release` when the connection closes. Whatever was held under the same key is released first. */
  hold(key: string, release: () => void): void {
    this.release(key);
    if (this.isClosed) release();
    else this.held.set(key, release);
  }

  release(key: string): void {
    this.held.get(key)?.();
    this.held.delete(key);
  }

  close(): void {
    this.isClosed = true;
    for (const key of [...this.held.keys()]) this.release(key);
  }
}

export type Handlers = { [M in Method]: (params: Params<M>, peer: Peer) => Promise<Result<M>> };

/** What a transport is given. */
export interface Server {
  request(method: string, params: unknown, peer: Peer): Promise<unknown>;
  /** Whether a session of this process has a step to take, or a feature is busy. */
  isBusy(): boolean;
  /** Resolves when every turn of this process has ended or parked. */
  idle(): Promise<void>;
  /** Resolves when a client has asked the server to exit, and the running steps are done. */
  readonly drained: Promise<void>;
  /** Set only in a cluster. The server itself is then the operator's space. */
  readonly cluster?: {
    authenticator: Authenticator;
    /** Takes no more work, and resolves when what is under way is done or handed back. */
    drain(): Promise<void>;
    /** Why this process should be given no work now, if there is a reason. */
    problem(): string | undefined;
  };
  close(): Promise<void>;
}

/** Both methods fail with `authentication` unless the token is valid. */
export interface Authenticator {
  admit(token: string, machine: string | null): Promise<Connection>;
  admitMachine(token: string): Promise<(line: MachineSocket) => void>;
}

export interface Connection {
  server: Server;
  revoked: Promise<void>;
  leave(): void;
}

export interface MachineSocket {
  /** The incoming frames, which end when the connection closes. */
  frames: AsyncIterable<string>;
  send(frame: string): void;
  close(code: number, reason: string): void;
}

export interface ServerOptions extends ThreadOptions {
  kind: HostKind;
  /** Set for a long-lived process, in which features also do background work. A `worker` is a node of a cluster. */
  role?: "daemon" | "serve" | "worker";
  /** How many sessions a cluster node holds at once. */
  jobs?: number;
  onTurnEnded?: () => void;
}

export type StartServer = (options: ServerOptions) => Promise<Server>;
