// The one conversation, with a script for each role and each worker.

import assert from "node:assert/strict";
import { startTiller, type SeenRequest, type Step } from "./tiller";

const ROLES = {
  router: /^You are Tiller, the one conversation/,
  dispatch: /^You route outside events/,
  judge: /^You filter outside events/,
  drift: /^You check on a coding agent/,
  decider: /^You decide what an agent does unasked/,
  coverage: /^An agent proposes a task/,
  reviewer: /^You help a coding agent to learn/,
  watchdog: /^You are Tiller's Watchdog/,
};

export const textOf = ({ messages }: SeenRequest) => messages.map(({ text }) => text).join("\n");
export const resultsIn = ({ messages }: SeenRequest) =>
  messages
    .slice(messages.findLastIndex(({ role }) => role === "assistant"))
    .flatMap(({ role, text }) => (role === "tool" ? text : []));

/** The whole id of a worker that the request mentions, from its id without the random end. */
export const workerIdIn = (request: SeenRequest, start: string) =>
  new RegExp(`${start}-[0-9a-f]{4}`).exec(textOf(request))[0];

/** A worker goes by its id without the random end, and an agent by its name. */
export function roleOf(request: SeenRequest) {
  const [role] = Object.entries(ROLES).find(([, start]) => start.test(request.system)) ?? [];
  const text = textOf(request);
  return (
    role ??
    /You are the agent "([^"]+)"/.exec(request.system)?.[1] ??
    /Your id is worker:(\S+)-[0-9a-f]{4}\./.exec(text)?.[1] ??
    (text.includes("Nobody asked for this work") ? "speculation" : "chat")
  );
}

export function byRole(scripts: Record<string, Step[] | Step>): Step {
  return (request) => {
    const role = roleOf(request);
    const script = scripts[role] ?? scripts["*"];
    const step = Array.isArray(script) ? script.shift() : script;
    assert.ok(step, `a request of ${role} is past the end of its script: ${request.messages.at(-1).text}`);
    return typeof step === "function" ? step(request) : step;
  };
}

export async function startRouter(scripts: Record<string, Step[] | Step>, options = {}) {
  const app = await startTiller({ git: true, files: { "README.md": "# Shop\n" }, model: byRole(scripts), ...options });
  const { request, project: cwd } = app;
  const { sessionId } = await request("router/open", { cwd });
  await request("session/subscribe", { sessionId });
  let lastId = 0;

  return {
    ...app,
    idle: () => request("server/idle", {}),
    requestsOf: (role) => app.model.requests.filter((seen) => roleOf(seen) === role),
    stateOf: async (id) => (await request("session/get", { sessionId: id })).state,
    report: (workerId) => app.nextEvent("worker.reported", (event) => event.workerId.startsWith(workerId)),
    needs: async () => (await request("need/list", {})).items,
    fateOf: async ({ triggerId }) => (await request("trigger/get", { triggerId })).trigger,
    recall: async (id, more = {}) => (await request("recall/read", { id, ...more })).text,
    ingest: (text, more = {}) => request("trigger/ingest", { cwd, source: "ci", id: `run-${++lastId}`, text, ...more }),

    /** Says something in the one conversation, and waits for the Router's answer. */
    async ask(text, more = {}) {
      const { turnId } = await request("turn/start", { sessionId, text, ...more });
      return app.nextEvent("turn.ended", (event) => event.turnId === turnId);
    },

    async startWorker(title, task = `Do it: ${title}.`) {
      const { worker } = await request("worker/start", { cwd, title, task });
      const { live } = await request("session/subscribe", { sessionId: worker.workerId, afterSeq: 0 });
      const nextWords = async () =>
        live.shift() ?? app.nextDelta((delta) => delta.sessionId === worker.workerId && delta.kind === "text");
      return { ...worker, threadId: `branch:${worker.branch}`, nextWords };
    },
  };
}
