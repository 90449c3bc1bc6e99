// Session Center: projects, and the life of a session after its work.

import { centerMethods } from "../../../shared/protocol/center";
import { startOf } from "../../../shared/state/wording";
import { lazyHandlers, type Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import { serverLog } from "../../platform/server-log";
import { isDaemon } from "../../platform/store/hosts";

export function centerHandlers(services: Services): Pick<Handlers, keyof typeof centerMethods> {
  return lazyHandlers(centerMethods, async () => ({
    ...(await import("./projects")).projectHandlers(services),
    ...(await import("./lifecycle")).lifecycleHandlers(services),
  }));
}

/** Has no timer: it is run whenever sessions are made or listed. */
export async function archiveStale(services: Services): Promise<void> {
  const { sessionManager } = (await services.settings.user().catch(() => undefined))?.settings ?? {};
  if (sessionManager) await (await import("./lifecycle")).archiveStale(services, sessionManager);
}

/** A short first message is its own title. A one-shot process would not live to hear the model's. */
export function nameSessions(services: Services): void {
  if (!isDaemon(services.hosts.self)) return;
  services.log.onChange(({ state, events }) => {
    const said = events.find((event) => event.type === "message.delivered")?.message;
    if (!said || said.command || !state.title.endsWith("…") || state.title !== startOf(said.text)) return;
    import("./titles")
      .then(({ nameSession }) => nameSession(services, state, said.text))
      .catch((error: unknown) => serverLog(`Cannot name session ${state.sessionId}`, error));
  });
}
