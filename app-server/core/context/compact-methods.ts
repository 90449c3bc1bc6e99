import type { contextMethods } from "../../../shared/protocol/context";
import { TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { Handlers, Peer } from "../server";
import type { Services } from "../services";
import { FULL_SHARE } from "./auto-compact";
import { MAX_COMPACTION_FAILURES } from "./failure-limit";

/** `session/compact` is `/compact`, sent through the inbox and waited for. */
export function contextHandlers(
  { store, log }: Services,
  startTurn: Handlers["turn/start"],
): Pick<Handlers, keyof typeof contextMethods> {
  async function runToEnd(sessionId: string, text: string, peer: Peer): Promise<string> {
    const { turnId, messageId } = await startTurn({ sessionId, text }, peer);
    const isOver = ({ turn, inbox, inboxHeld }: SessionState): boolean =>
      turn?.turnId !== turnId && (inboxHeld || inbox.every((queued) => queued.messageId !== messageId));
    await log.until(sessionId, isOver);
    return turnId;
  }

  return {
    async "session/compact"({ sessionId, force = true, summaryInstructions = "" }, peer) {
      const { seq, turn, context, compactionFailures } = await log.recover(sessionId);
      if (turn) throw new TillerError("turnRunning", "A turn is running. Wait for it, or send /compact as a message.");
      const skip = (reason: "breakerOpen" | "notNeeded"): Result<"session/compact"> => ({
        compacted: false,
        reason,
        consecutiveFailures: compactionFailures,
      });
      if (!force && compactionFailures >= MAX_COMPACTION_FAILURES) return skip("breakerOpen");
      if (!force && context.tokens < FULL_SHARE * (context.window ?? Infinity)) return skip("notNeeded");

      const turnId = await runToEnd(sessionId, `/compact ${summaryInstructions}`.trim(), peer);
      const events = await store.eventsAfter(sessionId, seq);
      const compaction = events.find((event) => event.type === "context.compacted");
      const ended = events.filter((event) => event.type === "turn.ended").find((event) => event.turnId === turnId);
      const reasonIfNotCompacted = (): "failed" | "notNeeded" | "cancelled" => {
        if (ended?.error) return "failed";
        return ended?.status === "completed" ? "notNeeded" : "cancelled";
      };
      const reason = compaction ? "compacted" : reasonIfNotCompacted();
      const consecutiveFailures = (await log.state(sessionId)).compactionFailures;
      return { compacted: Boolean(compaction), reason, error: ended?.error?.message, consecutiveFailures, compaction };
    },

    async "session/compactions"({ sessionId }) {
      const consecutiveFailures = (await log.state(sessionId)).compactionFailures;
      return { items: await store.eventsOfType(sessionId, ["context.compacted"]), consecutiveFailures };
    },
  };
}
