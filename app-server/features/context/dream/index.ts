// A dream reads a project's recent sessions, and proposes changes to its memories.

import { dreamMethods } from "../../../../shared/features/memory/protocol";
import { asMarkdownText, count } from "../../../../shared/state/wording";
import type { Ability } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { stop } from "../../../core/sessions/turn-transitions";
import type { Isolate } from "../../../core/sessions/create";
import { serverLog } from "../../../platform/server-log";
import { isDaemon } from "../../../platform/store/hosts";
import type { Memories } from "../memory";
import type { Dreams } from "./dreams";

export function dreams(
  services: Services,
  isolate: Isolate,
  memories: Memories,
): { ability: Ability; handlers: Pick<Handlers, keyof typeof dreamMethods> } {
  const load = async (): Promise<Dreams> => new (await import("./dreams")).Dreams(services, isolate, memories);

  async function dreamIfDue(cwd: string, sessionId: string): Promise<void> {
    if ((await services.settings.user()).settings.memory?.autoDreamEnabled)
      await (await load()).start({ cwd, sessionId, auto: true });
  }
  // A one-shot process would not live to see it end.
  if (isDaemon(services.hosts.self))
    services.log.onChange(({ state: { kind, cwd, sessionId }, events }) => {
      if (kind === "chat" && events.some((event) => event.type === "turn.ended" && event.status === "completed"))
        dreamIfDue(cwd, sessionId).catch((error: unknown) => serverLog("Cannot start a dream", error));
    });

  return {
    handlers: lazyHandlers(dreamMethods, async () => (await load()).handlers),
    ability: {
      commands: () => [
        {
          name: "dream",
          description: "Read recent sessions, and propose changes to the memories",
          argumentHint: "what to look for",
          async run({ state: { cwd, sessionId }, job, signal }, extraContext) {
            const { task } = await (await load()).start({ cwd, sessionId, extraContext });
            if (!task) return "A dream is under way already.";
            const { taskId } = task;
            const ended = await job.withoutSlot(() =>
              services.log.until(taskId, ({ lastTurnStatus }) => lastTurnStatus !== null, signal),
            );
            if (signal.aborted) await services.log.append(taskId, (now) => stop(now));
            const filed = (await services.store.proposals.find({ project: ended.project })).filter(
              ({ proposal }) => proposal.source.filedBy === taskId,
            );
            const outcome = `The dream made ${count(filed.length, "proposal")}.${filed.length ? " `/memory proposals` lists them." : ""}`;
            return [outcome, asMarkdownText(ended.lastTurnError ?? "")].join(" ").trim();
          },
        },
      ],
    },
  };
}
