// A child process that exchanges one JSON value per line, and JSON-RPC on top of that.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @typedef {{command: string, args: string[], cwd: string, env: Record<string, string>}} Launch `env` is the whole environment. */

/**
 * `ended` rejects, with the end of standard error, once the child is gone.
 * @param {Launch} launch
 * @param {(message: any) => void} onMessage
 */
export function spawnJsonLines({ command, args, cwd, env }, onMessage) {
  const child = spawn(command, args, { cwd, env });
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr = (stderr + chunk).slice(-500)));
  child.stdin.on("error", () => {}); // A closed pipe is reported through `ended`.
  createInterface({ input: child.stdout }).on("line", (line) => {
    // What is left over at the end of the stream is a line the child was killed in the middle of.
    if (line.startsWith("{") && !child.stdout.readableEnded) onMessage(JSON.parse(line));
  });
  /** @type {Promise<never>} */
  const ended = new Promise((_, reject) => {
    child.once("error", reject);
    child.once("close", (code, signal) => reject(new Error(`exited with ${signal ?? code}: ${stderr.trim()}`)));
  });
  ended.catch(() => {});
  return {
    child,
    ended,
    send: (/** @type {object} */ message) => void child.stdin.write(`${JSON.stringify(message)}\n`),
  };
}

/**
 * @param {Launch} launch
 * @param {object} handlers
 * @param {(method: string, params: any) => void} handlers.onNotification
 * @param {Record<string, (params: any) => unknown>} [handlers.methods] What the child may call.
 */
export function spawnRpc(launch, { onNotification, methods = {} }) {
  const pending = new Map();
  let nextId = 1;
  const { child, ended, send } = spawnJsonLines(launch, ({ id, method, params, result, error }) => {
    if (method === undefined) {
      if (error) pending.get(id)?.reject(Object.assign(new Error(error.message), error));
      else pending.get(id)?.resolve(result);
      pending.delete(id);
    } else if (id === undefined) onNotification(method, params);
    else answer(method, params).then((outcome) => send({ jsonrpc: "2.0", id, ...outcome }));
  });

  async function answer(method, params) {
    if (!Object.hasOwn(methods, method)) return { error: { code: -32601, message: `Unknown method ${method}` } };
    try {
      return { result: (await methods[method](params)) ?? null };
    } catch (error) {
      return { error: { code: -32603, message: String(error) } };
    }
  }

  return {
    child,
    ended,
    /** @param {string} method @param {object} [params] */
    notify: (method, params) => send({ jsonrpc: "2.0", method, params }),
    /** @param {string} method @param {object} params @returns {Promise<any>} */
    request(method, params) {
      const id = nextId++;
      const answered = new Promise((resolve, reject) => pending.set(id, { resolve, reject }));
      send({ jsonrpc: "2.0", id, method, params });
      return Promise.race([answered, ended]);
    },
  };
}
