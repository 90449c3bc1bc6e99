// A minimal Agent Client Protocol client (version 1) over stdio. It offers the agent no files and no terminal.

import { spawnRpc } from "./stdio.mjs";

/** @typedef {{sessionId: string, update: any}} Update */

/** @param {any} request @returns {string | undefined} */
const allowOnce = (request) => request.options.find(({ kind }) => kind === "allow_once")?.optionId;

/**
 * @param {import('./stdio.mjs').Launch} launch
 * @param {object} [handlers]
 * @param {(request: any) => string | undefined | Promise<string | undefined>} [handlers.onPermission]
 *   Picks an option id, or nothing to answer "cancelled". Allows once by default.
 * @param {(update: Update) => void} [handlers.onUpdate]
 */
export function startAcp(launch, { onPermission = allowOnce, onUpdate } = {}) {
  /** @type {Update[]} */
  const updates = [];
  const rpc = spawnRpc(launch, {
    onNotification(method, params) {
      if (method !== "session/update") return;
      updates.push(params);
      onUpdate?.(params);
    },
    methods: {
      async "session/request_permission"(request) {
        const optionId = await onPermission(request);
        return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
      },
    },
  });
  return {
    ...rpc,
    updates,
    initialize: () =>
      rpc.request("initialize", {
        protocolVersion: 1,
        clientInfo: { name: "tiller-bench", version: "1.0.0" },
        clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
      }),
    /** @returns {Promise<{sessionId: string}>} */
    newSession: (cwd = launch.cwd) => rpc.request("session/new", { cwd, mcpServers: [] }),
    /** @param {string} sessionId */
    loadSession: (sessionId, cwd = launch.cwd) => rpc.request("session/load", { sessionId, cwd, mcpServers: [] }),
    /** @param {string} sessionId @param {string} text @returns {Promise<{stopReason: string}>} */
    prompt: (sessionId, text) => rpc.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    /** @param {string} sessionId */
    cancel: (sessionId) => rpc.notify("session/cancel", { sessionId }),
  };
}
