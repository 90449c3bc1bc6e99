import { ROUTER_ID } from "../../../../shared/features/router/ids";
import type { Need, routerMethods } from "../../../../shared/features/router/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { learnSecretsBeforeLogging } from "../../../core/sessions/learn-secrets";
import { projectAt } from "../../../core/sessions/renamed-folders";
import { requireFolder } from "../../../platform/environment/paths";
import type { Drops } from "./drop";
import { dismissNeed, listNeeds } from "./needs";
import { Recall } from "./recall";
import { ensureRouter } from "./sessions";
import { startWorkers } from "./start";
import { endWait } from "./waiting";
import { workerOf } from "./workers";

const PAGE_WORKERS = 100;

export interface RouterDependencies {
  /** Called when the user has dismissed a trigger. */
  onTriggerChange: () => void;
  /** The features that add items of their own to Needs You. */
  needSources: { needs(): Promise<Need[]>; dismiss?: (need: Need) => Promise<void> }[];
}

export function handlers(
  services: Services,
  createWorktree: CreateWorktree,
  drops: Drops,
  { onTriggerChange, needSources }: RouterDependencies,
): Pick<Handlers, keyof typeof routerMethods> {
  const { store, log, environment } = services;
  return {
    async "router/open"({ cwd: given }) {
      const cwd = given && (await requireFolder(environment, given));
      await ensureRouter(services);
      await log.append(ROUTER_ID, ({ metadata }) =>
        cwd && cwd !== metadata.cwd ? [{ type: "session.updated", changes: { metadata: { ...metadata, cwd } } }] : [],
      );
      return { sessionId: ROUTER_ID };
    },

    async "worker/start"({ cwd: given, task, ...request }) {
      await learnSecretsBeforeLogging(services, { cwd: given });
      const cwd = await requireFolder(environment, given);
      const message = { source: "user", text: task } as const;
      const started = await startWorkers(services, createWorktree, { ...request, cwd, message });
      return { worker: workerOf(started[0]), workers: started.map(workerOf) };
    },

    async "worker/startNow"({ sessionId }) {
      const { state } = await log.append(sessionId, (now) => {
        if (now.kind === "worker") return endWait(now);
        throw new TillerError("notFound", `There is no worker "${sessionId}". List them with worker/list.`);
      });
      return { worker: workerOf(state) };
    },

    "worker/drop": (params) => drops.drop(params),

    async "worker/list"({ cwd, limit = PAGE_WORKERS }) {
      const project = await projectAt(services, cwd);
      const found = await store.sessions({ kinds: ["worker"], archived: false, project }, limit);
      return { items: found.map(({ state }) => workerOf(state)) };
    },

    "recall/read": async ({ id, offset }) => ({ text: await new Recall(services).read(id, offset) }),

    "need/list": async () => ({
      items: await listNeeds(services, (await Promise.all(needSources.map((source) => source.needs()))).flat()),
    }),

    async "need/dismiss"({ needId }) {
      for (const source of needSources.filter((one) => one.dismiss)) {
        const need = (await source.needs()).find((one) => one.needId === needId && one.isDismissible);
        if (!need) continue;
        await source.dismiss?.(need);
        return {};
      }
      await dismissNeed(services, needId);
      if (needId.startsWith("trigger:")) onTriggerChange();
      return {};
    },
  };
}
