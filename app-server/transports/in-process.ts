import { Client } from "../../shared/client/client";
import { Peer, type Server } from "../core/server";

export interface OpenClient {
  client: Client;
  /** Resolves when the turns that this process runs have ended or parked. */
  idle(): Promise<void>;
  /** Rejects if the server goes away. */
  lost: Promise<never>;
  close(): Promise<void>;
}

/** A client with no transport between it and the handlers. Closing it closes the server. */
export function connectInProcess(server: Server): OpenClient {
  const notificationHandlers = new Map<string, (payload: unknown) => void>();
  const requestHandlers = new Map<string, (params: never) => Promise<unknown>>();
  const peer = new Peer(
    async (name, payload) => notificationHandlers.get(name)?.(payload),
    async (name, params) => requestHandlers.get(name)?.(params as never),
  );
  const client = new Client({
    sendRequest: (method, params) => server.request(method, params, peer),
    onNotification: (name, handler) => notificationHandlers.set(name, handler),
    onRequest: (name, handler) => requestHandlers.set(name, handler),
  });
  return {
    client,
    idle: () => server.idle(),
    lost: new Promise(() => undefined),
    close: () => server.close().finally(() => peer.close()),
  };
}
