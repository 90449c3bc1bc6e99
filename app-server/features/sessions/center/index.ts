// The Session Center: projects, and archiving, exporting and deleting sessions.

import type { centerMethods } from "../../../../shared/features/center/protocol";
import { startOf } from "../../../../shared/state/wording";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { Change } from "../../../core/sessions/batch";
import { serverLog } from "../../../platform/server-log";
import { isDaemon } from "../../../platform/store/hosts";

export function center(services: Services): Feature<keyof typeof centerMethods> {
  return {
    name: "center",
    methods: {
      routes: ["project/*", "session/archive", "session/delete", "session/export", "session/stats", "session/prune"],
      table: async () => (await import("../../../../shared/features/center/protocol")).centerMethods,
      handlers: async () => (await import("./methods")).handlers(services),
    },
    // A one-shot process would end before the model's title arrives.
    onChange(change) {
      if (isDaemon(services.hosts.self)) nameIfTruncated(services, change);
    },
  };
}

/**
 * Archives the sessions that exceed the user's limits. There is no timer: this runs whenever sessions are created or
 * listed.
 */
export async function archiveStale(services: Services): Promise<void> {
  const { sessionManager } = (await services.settings.user().catch(() => undefined))?.settings ?? {};
  if (sessionManager) await (await import("./lifecycle")).archiveStale(services, sessionManager);
}

/** A short first message is its own title. A long one is cut, and a model is asked for a better title. */
function nameIfTruncated(services: Services, { state, events }: Change): void {
  const message = events.find((event) => event.type === "message.delivered")?.message;
  if (!message || message.command || !state.title.endsWith("…") || state.title !== startOf(message.text)) return;
  import("./titles")
    .then(({ nameSession }) => nameSession(services, state, message.text))
    .catch((error: unknown) => serverLog(`Cannot name session ${state.sessionId}`, error));
}
