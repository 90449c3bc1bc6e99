// Session Center: projects, and the life of a session after its work.

import { centerMethods } from "../../../../shared/features/center/protocol";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import { startOf } from "../../../../shared/state/wording";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { learnSecrets } from "../../../core/sessions/learn-secrets";
import { serverLog } from "../../../platform/server-log";
import { isDaemon } from "../../../platform/store/hosts";

export function centerHandlers(services: Services): Pick<Handlers, keyof typeof centerMethods> {
  const handlers = lazyHandlers(centerMethods, async () => ({
    ...(await import("./projects")).projectHandlers(services),
    ...(await import("./lifecycle")).lifecycleHandlers(services),
  }));
  return {
    ...handlers,
    // An export is made to be passed on, so it also hides what was revealed, or logged before it was known.
    async "session/export"(params, peer) {
      const exported = await handlers["session/export"](params, peer);
      await learnSecrets(services, await services.log.state(params.sessionId), "tree");
      return { ...exported, markdown: services.secrets.masker().mask(exported.markdown) };
    },
    async "session/delete"(params, peer) {
      const result = await handlers["session/delete"](params, peer);
      await eraseDeleted(services);
      return result;
    },
    async "session/prune"(params, peer) {
      const result = await handlers["session/prune"](params, peer);
      if (!params.dryRun && result.deleted.length) await eraseDeleted(services);
      return result;
    },
  };
}

async function eraseDeleted({ upkeep }: Services): Promise<void> {
  await upkeep?.eraseDeleted().catch((error: unknown) => {
    const next = "The next deletion tries again.";
    throw new TillerError(
      "storageFailed",
      `Deleted, but traces may be left on the disk (${messageOf(error)}). ${next}`,
    );
  });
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
