// The agent of the Router and of a dispatch, and the note that tells a worker its role.

import * as z from "zod";
import type { Agent, AgentHooks, ContextNote, Step } from "../../../core/agent/step";
import type { CreateWorktree } from "../../../core/sessions/create";
import { defineTool } from "../../../core/tools/tool";
import dispatchPrompt from "./dispatch-prompt.md";
import { Recall } from "./recall";
import routerPrompt from "./router-prompt.md";
import { listWorkers, messageWorker, startWorkerTool, stopWorker, subscribeThread } from "./tools";
import { trimConversation } from "./trim";
import { routerNotes } from "./view";

export const recallTool = defineTool({
  name: "Recall",
  description:
    "Read something by its id: worker:ID, goal:ID, diff:ID, thread:ID or trigger:ID. The result names the ids of related things. With no id, search workers and triggers.",
  input: z.object({
    id: z.string().max(400).optional(),
    query: z.string().max(500).optional().describe("One to three words, all of which must occur."),
    offset: z.int().min(0).optional(),
  }),
  prepare: ({ id, query = "", offset }, { services, state }) => ({
    async run() {
      const reader = new Recall(services, state);
      return { output: await (id ? reader.read(id, offset) : reader.search(query)) };
    },
  }),
});

export function routingAgent(createWorktree: CreateWorktree, kind: "router" | "dispatch"): Agent {
  const stopTools = kind === "router" ? [stopWorker] : [];
  const tools = [
    startWorkerTool(createWorktree),
    messageWorker,
    listWorkers,
    ...stopTools,
    subscribeThread,
    recallTool,
  ];
  const hooks: AgentHooks = { prepare: trimConversation, toolset: () => ({ tools, context: routerNotes }) };
  return { system: kind === "router" ? routerPrompt : dispatchPrompt, hooks: [hooks] };
}

const WORKER_NOTE = `You are one of many workers, and nobody is watching. Finish the task, check it, and end with a short report that begins with the outcome: the user sees that alone. Ask only where a wrong guess would waste the work. News of your branch and pull request, such as failed checks and review comments, may wake you later. End whatever you post on GitHub with <!-- tiller -->, so that it does not wake you.`;

export function workerNotes({ state }: Step): ContextNote[] {
  return state.kind === "worker" ? [{ key: "role", text: `${WORKER_NOTE} Your id is worker:${state.sessionId}.` }] : [];
}
