// A dream reads a project's recent sessions, and proposes changes to its memories.

import type { dreamMethods } from "../../../../shared/features/dream/protocol";
import { asMarkdownText, count } from "../../../../shared/state/wording";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { stopTurn } from "../../../core/sessions/turn-transitions";
import { serverLog } from "../../../platform/server-log";
import { isDaemon } from "../../../platform/store/hosts";
import type { Memories } from "../memory";
import type { Dreams } from "./dreams";

export function dream(
  services: Services,
  createWorktree: CreateWorktree,
  memories: Memories,
): Feature<keyof typeof dreamMethods> {
  const load = async (): Promise<Dreams> => new (await import("./dreams")).Dreams(services, createWorktree, memories);

  async function dreamIfDue(cwd: string, sessionId: string): Promise<void> {
    if ((await services.settings.user()).settings.memory?.autoDreamEnabled)
      await (await load()).start({ cwd, sessionId, auto: true });
  }

  return {
    name: "dream",
    methods: {
      routes: ["dream/*"],
      table: async () => (await import("../../../../shared/features/dream/protocol")).dreamMethods,
      handlers: async () => (await load()).handlers,
    },
    onChange({ state: { kind, cwd, sessionId }, events }) {
      // A one-shot process would end before the dream does.
      if (kind !== "chat" || !isDaemon(services.hosts.self)) return;
      if (events.some((event) => event.type === "turn.ended" && event.status === "completed"))
        dreamIfDue(cwd, sessionId).catch((error: unknown) => serverLog("Cannot start a dream", error));
    },
    hooks: {
      commands: () => [
        {
          name: "dream",
          description: "Read recent sessions, and propose changes to the memories",
          argumentHint: "what to look for",
          async run({ state: { cwd, sessionId }, runner, signal }, extraContext) {
            const { task } = await (await load()).start({ cwd, sessionId, extraContext });
            if (!task) return "A dream is already running.";
            const { taskId } = task;
            const ended = await runner.withoutSlot(() =>
              services.log.until(taskId, ({ lastTurnStatus }) => lastTurnStatus !== null, signal),
            );
            if (signal.aborted) await services.log.append(taskId, (now) => stopTurn(now));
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
