import type { ClientToolset, ToolAnswer, ToolRequest } from "../../../shared/protocol/client-tools";
import type { Peer } from "../server";

export interface ConnectedToolset extends ClientToolset {
  /** Resolves to undefined if the client has disconnected. */
  call(request: ToolRequest, signal: AbortSignal): Promise<ToolAnswer | undefined>;
}

/**
 * The tools that connected clients have added to sessions. They may hold a client's secrets, so they are never logged.
 */
export class ClientTools {
  private readonly bySession = new Map<string, ConnectedToolset>();
  private readonly listeners = new Set<() => void>();

  of(sessionId: string): ConnectedToolset | undefined {
    return this.bySession.get(sessionId);
  }

  all(): ConnectedToolset[] {
    return [...this.bySession.values()];
  }

  onRemove(listener: () => void): void {
    this.listeners.add(listener);
  }

  /** Replaces any toolset that the session had before. */
  register(sessionId: string, toolset: ClientToolset, peer: Peer): void {
    const connected: ConnectedToolset = { ...toolset, call: (request, signal) => callClient(peer, request, signal) };
    this.bySession.set(sessionId, connected);
    peer.hold(`clientTools:${sessionId}`, () => {
      if (this.bySession.get(sessionId) === connected) this.bySession.delete(sessionId);
      for (const listener of this.listeners) listener();
    });
  }
}

async function callClient(peer: Peer, request: ToolRequest, signal: AbortSignal): Promise<ToolAnswer | undefined> {
  const { sessionId, callId } = request;
  let onAbort = (): void => undefined;
  const stopped = new Promise<void>((resolve) => {
    onAbort = () => resolve();
    signal.addEventListener("abort", onAbort);
  });
  signal.throwIfAborted();
  const answer = await Promise.race([peer.ask("tool/call", request), stopped]).finally(() =>
    signal.removeEventListener("abort", onAbort),
  );
  if (signal.aborted) peer.notify("tool/cancel", { sessionId, callId }).catch(() => undefined);
  signal.throwIfAborted();
  if (answer === undefined) return undefined;
  const { toolRequests } = await import("../../../shared/protocol/client-tools");
  return toolRequests["tool/call"].result.parse(answer);
}
