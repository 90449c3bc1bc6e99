import type { delegationMethods, Task } from "../../../../shared/features/delegation/protocol";
import type { Draft } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { rootOf } from "../../../../shared/state/session";
import { isActive, statusOf } from "../../../../shared/state/status";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { requireWritable } from "../../../core/sessions/guards";
import { learnSecretsBeforeLogging } from "../../../core/sessions/learn-secrets";
import { postMessage } from "../../../core/sessions/post";
import { projectAt } from "../../../core/sessions/renamed-folders";
import { stopTurn } from "../../../core/sessions/turn-transitions";
import { workspaceAt } from "../../../platform/environment/paths";
import { loadDefinitions } from "./definitions";
import { deliveryTo } from "./mail";
import { startTask } from "./start";
import { lastReplyOf, lineageOf, nameOf, oldestFirst, taskOf, tasksUnder } from "./tasks";

export function handlers(
  services: Services,
  createWorktree: CreateWorktree,
): Pick<Handlers, keyof typeof delegationMethods> {
  const { log, store, hosts } = services;

  async function appendToTask(
    taskId: string,
    decide: (task: SessionState, parent: SessionState) => Draft[],
  ): Promise<{ task: Task }> {
    const { state } = await log.append(taskId, async (task, _, batch) =>
      decide(task, await batch.state(lineageOf(task).parentId)),
    );
    return { task: taskOf(state) };
  }
  const fromParent = (parent: SessionState, text: string): Parameters<typeof postMessage>[1] => {
    return { source: "agent", from: { id: parent.sessionId, name: nameOf(parent) }, text };
  };

  return {
    async "agent/list"(workspace) {
      const { environment } = services;
      const { items, problems } = await loadDefinitions(
        services,
        environment,
        await workspaceAt(environment, workspace),
      );
      return { items, problems };
    },

    async "task/start"(request) {
      await learnSecretsBeforeLogging(services, request);
      const { taskId, warnings } = await startTask(services, createWorktree, request);
      return { task: taskOf(await log.state(taskId)), warnings };
    },

    async "task/list"({ sessionId, cwd }) {
      if (sessionId === undefined) {
        const all = await store.sessions({ project: await projectAt(services, cwd), kinds: ["subagent"] });
        return { items: oldestFirst(all).flatMap((state) => (state.lineage ? taskOf(state) : [])) };
      }
      const all = (await tasksUnder(store, rootOf(await log.recover(sessionId)))).map(taskOf);
      const subtree = new Set([sessionId]);
      for (const { taskId, parentId } of all) if (subtree.has(parentId)) subtree.add(taskId);
      return { items: all.filter(({ parentId }) => subtree.has(parentId)) };
    },

    async "task/wait"({ taskId, timeoutMs }) {
      lineageOf(await log.state(taskId)); // Throws if the session is not a task.
      const timeout = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
      const state = await log.until(taskId, (task) => !isActive(statusOf(task)), timeout);
      return { task: taskOf(state), text: await lastReplyOf(store, taskId) };
    },

    "task/stop": ({ taskId }) => appendToTask(taskId, (task) => stopTurn(task)).then(() => ({})),

    "task/message": ({ taskId, text, asMail }) =>
      appendToTask(taskId, (task, parent) => [
        postMessage(
          hosts,
          asMail ? { ...fromParent(parent, text), delivery: deliveryTo(task, parent) } : { source: "user", text },
        ),
      ]),

    "task/continue": ({ taskId }) =>
      appendToTask(taskId, (task, parent) =>
        task.inbox.length && !isActive(statusOf(task))
          ? [postMessage(hosts, fromParent(parent, "Act on the messages above."))]
          : [],
      ),

    async "team/create"({ sessionId, name, leader = "lead", continuous = true, wakesLeader = true }) {
      await log.append(sessionId, (state) => {
        requireWritable(services, state);
        return [{ type: "team.updated", team: { name, leader, continuous, wakesLeader } }];
      });
      return {};
    },
  };
}
