import type { SessionState } from "../../protocol/session";
import type { TaskRef } from "../../protocol/task";
import type { FeatureFold } from "../../state/fold";
import { firstOf } from "../../state/wording";
import { isInstruction } from "./instructions";
import type { Wait } from "./protocol";

export const routerFold: FeatureFold<"dismissedAt" | "wait" | "awaitedBy" | "isDropped"> = {
  initial: () => ({ dismissedAt: 0, wait: null, awaitedBy: [], isDropped: false }),

  reduce({ wait, awaitedBy, activeAt, isDropped }, event) {
    switch (event.type) {
      case "need.dismissed":
        return { dismissedAt: event.at };
      case "worker.waiting":
        return {
          wait: event.wait,
          inboxHeld: Boolean(event.wait),
          activeAt: event.wait?.problem ? event.at : activeAt,
        };
      case "worker.awaited":
        return { awaitedBy: [...awaitedBy, event.by] };
      case "worker.dropped":
        return { isDropped: true, archived: true, inboxHeld: true, wait: null };
      case "message.queued":
        // Only the user or the Router brings a dropped task back.
        if (isDropped)
          return isInstruction(event.message) || event.message.isRetry ? { isDropped: false } : { archived: true };
        if (!wait) return undefined;
        // A message adds to a waiting worker's task. If the worker needs the user, theirs is the answer, and starts it.
        return wait.problem && isInstruction(event.message) ? { wait: null } : { inboxHeld: true };
      case "turn.started":
      case "session.stopped":
        return wait ? { wait: null } : undefined;
      default:
        return undefined;
    }
  },
};

export function refOf({ sessionId, title }: Pick<SessionState, "sessionId" | "title">): TaskRef {
  return { sessionId, title: title || sessionId };
}

export function namesOf(tasks: { title: string }[]): string {
  return firstOf(
    tasks.map(({ title }) => `"${title}"`),
    3,
  ).join(", ");
}

export function describeWait({ unfinished, problem }: Wait): string {
  return problem ?? `It waits for ${namesOf(unfinished)}.`;
}
