import { toolRequests, type Loan, type ToolAnswer, type ToolRequest } from "../../../shared/protocol/client-resources";
import type { Peer } from "../server";

export interface Lent extends Loan {
  /** Nothing if the client has gone. */
  call(request: ToolRequest, signal: AbortSignal): Promise<ToolAnswer | undefined>;
}

/** What connected clients have lent to sessions. It may hold their secrets, so it is never logged. */
export class Loans {
  private readonly bySession = new Map<string, Lent>();
  private readonly listeners = new Set<() => void>();

  of(sessionId: string): Lent | undefined {
    return this.bySession.get(sessionId);
  }

  all(): Lent[] {
    return [...this.bySession.values()];
  }

  onReturn(listener: () => void): void {
    this.listeners.add(listener);
  }

  /** Takes the place of any earlier loan to the session. */
  lend(sessionId: string, loan: Loan, peer: Peer): void {
    const lent: Lent = { ...loan, call: (request, signal) => callClient(peer, request, signal) };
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
