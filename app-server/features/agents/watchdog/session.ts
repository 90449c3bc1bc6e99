// The Watchdog's own session holds its findings, and answers the user. It asks no model until it is spoken to.

import { WATCHDOG_ID } from "../../../../shared/features/watchdog/ids";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Agent, ContextNote, Step } from "../../../core/agent/step";
import type { Services } from "../../../core/services";
import { ensureSession } from "../../../core/sessions/create";
import { formatTime, loadReadingTools, trimConversation } from "../router";
import system from "./watchdog-prompt.md";

const SHOWN_FINDINGS = 20;

export function ensureWatchdog(services: Services): Promise<SessionState> {
  const options = { title: "Watchdog", model: "min", effort: "default", spendCap: {} } as const;
  return ensureSession(services, WATCHDOG_ID, "watchdog", options);
}

async function findings({ services }: Step): Promise<ContextNote[]> {
  const events = await services.store.latestOfType(WATCHDOG_ID, "watchdog.acted", SHOWN_FINDINGS);
  const lines = events.map(({ at, finding: { sessionId, title, action, detail } }) => {
    return `${formatTime(at)} · ${sessionId ? `worker:${sessionId} ` : ""}${title} · ${action}: ${detail}`;
  });
  return [{ key: "findings, the latest first", text: lines.join("\n") || "None." }];
}

export const watchdogAgent: Agent = {
  system,
  hooks: [
    {
      prepare: trimConversation,
      toolset: async () => ({
        tools: [(await import("./tools")).recentActivity, ...(await loadReadingTools())],
        context: findings,
      }),
    },
  ],
};
