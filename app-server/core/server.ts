import type { ThreadOptions } from "../../shared/client/thread";
import { describeIssues, isKind, TillerError } from "../../shared/protocol/errors";
import {
  methods,
  type Method,
  type Notification,
  type Params,
  type Payload,
  type Result,
} from "../../shared/protocol/methods";
import type { AskEditor } from "../platform/environment/editors";
import { serverLog } from "../platform/server-log";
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

  /** Ties something to the connection's life. What was held under the same key is released. */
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

/** The handlers of a table's methods, whose code is loaded when one of them is first called. */
export function lazyHandlers<M extends Method>(
  table: Record<M, unknown>,
  load: () => Promise<Pick<Handlers, NoInfer<M>>>,
): Pick<Handlers, M> {
  let loading: Promise<Pick<Handlers, M>> | undefined;
  const entries = (Object.keys(table) as M[]).map((method) => {
    return [method, async (params: never, peer: Peer) => (await (loading ??= load()))[method](params, peer)];
  });
  return Object.fromEntries(entries) as Pick<Handlers, M>;
}

/** What a door is given. */
export interface Server {
  request(method: string, params: unknown, peer: Peer): Promise<unknown>;
  /** Whether this process has a step to take, a trigger to see through or a source to run. */
  isBusy(): boolean;
  /** Resolves when every turn of this process has ended or parked. */
  idle(): Promise<void>;
  /** Resolves when a client has asked the server to leave, and the steps under way are done. */
  readonly drained: Promise<void>;
  /** In a cluster. The server itself is then the operator's space. */
  readonly team?: {
    gate: Gate;
    /** Takes no more work, and resolves when what is under way is done or handed back. */
    drain(): Promise<void>;
    /** Why it should be given no work now. */
    problem(): string | undefined;
  };
  close(): Promise<void>;
}

/** Both fail with `authentication` unless the token is good. */
export interface Gate {
  admit(token: string, machine: string | null): Promise<Visit>;
  admitMachine(token: string): Promise<(line: MachineLine) => void>;
}

export interface Visit {
  server: Server;
  revoked: Promise<void>;
  leave(): void;
}

export interface MachineLine {
  /** It ends with the connection. */
  frames: AsyncIterable<string>;
  send(frame: string): void;
  close(code: number, reason: string): void;
}

export interface ServerOptions extends ThreadOptions {
  kind: HostKind;
  /** One that serves others sees to work that nobody waits for. Trigger sources run in the daemon, or on a worker. */
  door?: "daemon" | "serve" | "worker";
  /** How many sessions a worker holds at once. */
  jobs?: number;
  onTurnEnded?: () => void;
}

export type StartServer = (options: ServerOptions) => Promise<Server>;

/** Parses at the edge, so that handlers can trust their types. A request that fails, fails alone. */
export async function dispatch(
  handlerOf: <M extends Method>(method: M) => Handlers[M],
  name: string,
  params: unknown,
  peer: Peer,
  isClosing: () => boolean,
): Promise<unknown> {
  if (!Object.hasOwn(methods, name)) {
    throw new TillerError(
      "unknownMethod",
      `There is no method "${name.slice(0, 100)}". The protocol reference lists them.`,
    );
  }
  const method = name as Method;
  // Lua cannot tell an empty object from an empty list.
  const isEmpty = params === undefined || params === null || (Array.isArray(params) && !params.length);
  const parsed = methods[method].params.safeParse(isEmpty ? {} : params);
  if (!parsed.success) {
    throw new TillerError(
      "invalidParams",
      `${method}: ${describeIssues(parsed.error).slice(0, 2000)}. Correct it and send again.`,
    );
  }
  try {
    return await handlerOf(method)(parsed.data as never, peer);
  } catch (error) {
    if (isClosing()) throw new TillerError("closed", "The server has closed.");
    if (!(error instanceof TillerError) || isKind(error, "internal")) serverLog(`${method} failed`, error);
    throw error;
  }
}
