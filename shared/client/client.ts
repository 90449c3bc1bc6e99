import type { ToolAnswer, ToolRequest } from "../protocol/client-tools";
import type { EditorHandlers } from "../protocol/editor";
import type { EditorModelHandlers } from "../protocol/editor-models";
import { TillerError, type Problem } from "../protocol/errors";
import type { Method, Notification, Params, Payload, Result } from "../protocol/methods";

/** What a client needs of its transport. A `vscode-jsonrpc` connection and a `LanguageClient` both fit. */
export interface Connection {
  sendRequest(method: string, params: unknown): Promise<unknown>;
  onNotification(method: string, handler: (payload: unknown) => void): unknown;
  onRequest(method: string, handler: (params: never) => Promise<unknown>): unknown;
}

export type Unsubscribe = () => void;

/** A typed protocol client over any connection. A request that the server refuses rejects with a `TillerError`. */
export class Client {
  private readonly listeners = new Map<Notification, Set<(payload: never) => void>>();

  constructor(private readonly connection: Connection) {}

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    try {
      return (await this.connection.sendRequest(method, params)) as Result<M>;
    } catch (error) {
      const { data } = error as { data?: Problem };
      throw data?.kind ? new TillerError(data.kind, data.message, data.conflicts) : error;
    }
  }

  on<N extends Notification>(name: N, listener: (payload: Payload<N>) => void): Unsubscribe {
    const listeners = this.listeners.get(name) ?? this.listen(name);
    listeners.add(listener);
    return () => {
      listeners.delete(listener);
    };
  }

  /** Lets the agent see this editor's unsaved buffers, language servers and language models. */
  async attachEditor(handlers: Partial<EditorHandlers & EditorModelHandlers>): Promise<void> {
    for (const [name, handler] of Object.entries(handlers)) this.connection.onRequest(name, handler);
    await this.request("editor/attach", { languageServers: "editor/diagnostics" in handlers });
  }

  /** Answers calls to the client tools that were registered with `session/equip`. */
  answerToolCalls(handler: (request: ToolRequest) => Promise<ToolAnswer>): void {
    this.connection.onRequest("tool/call", handler);
  }

  /** A connection takes one handler for each name, so the client fans it out. */
  private listen(name: Notification): Set<(payload: never) => void> {
    const listeners = new Set<(payload: never) => void>();
    this.listeners.set(name, listeners);
    this.connection.onNotification(name, (payload) => {
      for (const listener of [...listeners]) listener(payload as never);
    });
    return listeners;
  }
}
