// One interface over the three client protocols: ACP, Codex app-server and Claude Code stream-json.

import { randomUUID } from "node:crypto";
import { startAcp } from "./acp.mjs";
import { spawnJsonLines, spawnRpc } from "./stdio.mjs";

/**
 * @typedef {object} Agent
 * @property {() => Promise<unknown>} initialize
 * @property {() => Promise<string>} newSession Resolves to the session's id.
 * @property {(session: string) => Promise<unknown>} resume
 * @property {(session: string, text: string) => Promise<string>} prompt Resolves, at the end of the turn, to why it ended.
 * @property {(session: string) => unknown} cancel
 * @property {() => import('node:child_process').ChildProcess[]} children The processes the client itself started.
 */
/**
 * @callback Driver
 * @param {import('./stdio.mjs').Launch} launch
 * @param {(text: string) => void} onText Called for each piece of the assistant's text.
 * @param {string} [resuming] The session that will be resumed, for a peer that must know at launch.
 * @returns {Agent}
 */

/** @type {Driver} */
export function acpDriver(launch, onText) {
  const acp = startAcp(launch, {
    onUpdate({ update }) {
      if (update.sessionUpdate === "agent_message_chunk") onText(update.content.text ?? "");
    },
  });
  return {
    initialize: acp.initialize,
    newSession: async () => (await acp.newSession()).sessionId,
    resume: (session) => acp.loadSession(session),
    prompt: async (session, text) => (await acp.prompt(session, text)).stopReason,
    cancel: acp.cancel,
    children: () => [acp.child],
  };
}

/** @type {Driver} */
export function codexDriver(launch, onText) {
  /** @type {Map<string, {started: Promise<any>, end: (status: string) => void}>} */
  const turns = new Map();
  const rpc = spawnRpc(launch, {
    onNotification(method, params) {
      if (method === "item/agentMessage/delta") onText(params.delta);
      if (method === "turn/completed") turns.get(params.threadId)?.end(params.turn.status);
    },
  });
  return {
    async initialize() {
      await rpc.request("initialize", { clientInfo: { name: "tiller-bench", version: "1.0.0" }, capabilities: null });
      rpc.notify("initialized");
    },
    newSession: async () => (await rpc.request("thread/start", { cwd: launch.cwd })).thread.id,
    resume: (threadId) => rpc.request("thread/resume", { threadId }),
    prompt: (threadId, text) =>
      new Promise((end, reject) => {
        const started = rpc.request("turn/start", { threadId, input: [{ type: "text", text, text_elements: [] }] });
        turns.set(threadId, { started, end });
        started.then(() => rpc.ended).catch(reject);
      }),
    async cancel(threadId) {
      const { turn } = await turns.get(threadId).started;
      await rpc.request("turn/interrupt", { threadId, turnId: turn.id });
    },
    children: () => [rpc.child],
  };
}

/** One Claude Code process, which holds one session. */
function spawnClaude(launch, onText, id, flag) {
  const waiting = new Map();
  const { child, ended, send } = spawnJsonLines({ ...launch, args: [...launch.args, flag, id] }, (message) => {
    if (message.event?.delta?.type === "text_delta") onText(message.event.delta.text);
    if (message.type === "control_response") waiting.get(message.response.request_id)?.(message.response);
    if (message.type === "result") waiting.get("turn")?.(message.subtype);
  });
  const exchange = (key, message) => {
    send(message);
    return Promise.race([new Promise((resolve) => waiting.set(key, resolve)), ended]);
  };
  const control = (subtype, key = randomUUID()) =>
    exchange(key, { type: "control_request", request_id: key, request: { subtype } });
  const prompt = (content) =>
    exchange("turn", { type: "user", message: { role: "user", content }, parent_tool_use_id: null });
  return { child, control, prompt };
}

/** The first process serves the first session; each further session starts another. @type {Driver} */
export function claudeDriver(launch, onText, resuming) {
  const first = resuming ?? randomUUID();
  const sessions = new Map([[first, spawnClaude(launch, onText, first, resuming ? "--resume" : "--session-id")]]);
  const unused = resuming ? [] : [first];
  return {
    initialize: () => sessions.get(first).control("initialize"),
    async newSession() {
      if (unused.length) return unused.pop();
      const id = randomUUID();
      sessions.set(id, spawnClaude(launch, onText, id, "--session-id"));
      await sessions.get(id).control("initialize");
      return id;
    },
    resume: async () => {},
    prompt: (session, text) => sessions.get(session).prompt(text),
    cancel: (session) => sessions.get(session).control("interrupt"),
    children: () => [...sessions.values()].map(({ child }) => child),
  };
}
