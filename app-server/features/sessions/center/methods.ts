import type { centerMethods } from "../../../../shared/features/center/protocol";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { learnSecrets } from "../../../core/sessions/learn-secrets";
import { lifecycleHandlers } from "./lifecycle";
import { projectHandlers } from "./projects";

export function handlers(services: Services): Pick<Handlers, keyof typeof centerMethods> {
  const lifecycle = lifecycleHandlers(services);
  return {
    ...projectHandlers(services),
    ...lifecycle,
    // An export is meant to be shared, so it also masks secrets that were revealed, or that were logged before Tiller
    // knew them.
    async "session/export"(params, peer) {
      const exported = await lifecycle["session/export"](params, peer);
      await learnSecrets(services, await services.log.state(params.sessionId), "tree");
      return { ...exported, markdown: services.secrets.masker().mask(exported.markdown) };
    },
    async "session/delete"(params, peer) {
      const result = await lifecycle["session/delete"](params, peer);
      await eraseDeleted(services);
      return result;
    },
    async "session/prune"(params, peer) {
      const result = await lifecycle["session/prune"](params, peer);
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
