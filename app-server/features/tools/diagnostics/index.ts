// Tells the model which errors its edits have caused, and lets it ask language servers about the code.

import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Feedback } from "./feedback";

export function diagnostics(): Feature {
  /** By session, for the current turn. There is none until the turn has edited a file. */
  const feedbacks = new Map<string, Feedback>();
  function forget(sessionId: string): void {
    feedbacks.get(sessionId)?.close();
    feedbacks.delete(sessionId);
  }

  const hooks: AgentHooks = {
    toolset: async () => ({
      tools: [(await import("./look-up")).lookUp],
      context: async (step) => (await feedbacks.get(step.state.sessionId)?.beforeRequest(step)) ?? [],
    }),
    async aroundCall(running, run) {
      const { sessionId } = running.step.state;
      if (running.access?.kind === "write" && !feedbacks.has(sessionId))
        feedbacks.set(sessionId, new (await import("./feedback")).Feedback(running.context));
      return feedbacks.get(sessionId)?.around(running, run) ?? run();
    },
    beforeAnswer: async (step) => feedbacks.get(step.state.sessionId)?.beforeAnswer(step),
  };

  return {
    name: "diagnostics",
    hooks,
    onChange({ state }) {
      if (!state.turn || state.turn.turnId !== feedbacks.get(state.sessionId)?.turnId) forget(state.sessionId);
    },
    onDelete: forget,
    async close() {
      for (const sessionId of [...feedbacks.keys()]) forget(sessionId);
    },
  };
}
