import {
  toolRequests,
  type ClientToolset,
  type ToolAnswer,
  type ToolRequest,
} from "../../../shared/protocol/client-tools";
import type { Peer } from "../server";

export interface ConnectedToolset extends ClientToolset {
  /** Nothing if the client has gone. */
  call(request: ToolRequest, signal: AbortSignal): Promise<ToolAnswer | undefined>;
}

/** What connected clients have lent to sessions. It may hold their secrets, so it is never logged. */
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

  /** Takes the place of any earlier loan to the session. */
  register(sessionId: string, loan: ClientToolset, peer: Peer): void {
    const lent: ConnectedToolset = { ...loan, call: (request, signal) => callClient(peer, request, signal) };
    this.bySession.set(sessionId, lent);
    peer.hold(`loan:${sessionId}`, () => {
      if (this.bySession.get(sessionId) === lent) this.bySession.delete(sessionId);
      for (const listener of this.listeners) listener();
    });
  }
}

async function callClient(peer: Peer, request: ToolRequest, signal: AbortSignal): Promise<ToolAnswer | undefined> {
  const { sessionId, callId } = request;
  let onAbort = (): void => undefined;
  const stopped = new Promise<void>((resolve) => signal.addEventListener("abort", (onAbort = () => resolve())));
  signal.throwIfAborted();
  const answer = await Promise.race([peer.ask("tool/call", request), stopped]).finally(() =>
    signal.removeEventListener("abort", onAbort),
  );
  if (signal.aborted) peer.notify("tool/cancel", { sessionId, callId }).catch(() => undefined);
  signal.throwIfAborted();
  return answer === undefined ? undefined : toolRequests["tool/call"].result.parse(answer);
}
