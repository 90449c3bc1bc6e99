// 100 sessions stream to 10 WebSocket clients, each of which follows them all. docs/performance.md has the method.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { callTool, say } from "../support/model/script";
import { listen } from "../support/web-socket";
import { createWorld } from "../support/world";

const [SESSIONS, CLIENTS, TURNS, WORDS, WORD_MS] = [100, 10, 3, 100, 20];

const pace = () => sleep(WORD_MS);
const model = ({ messages }) =>
  messages.at(-1).role === "tool"
    ? say("word ".repeat(WORDS), { pace })
    : callTool("Read", { file_path: "a" }, { text: "word ".repeat(WORDS), pace });
await using world = await createWorld({ files: { a: "a\n" }, model, settings: { maxConcurrentSessions: SESSIONS } });
const { url, headers, child } = await listen(world);

const delays = [];
let deltas = 0;

async function connect() {
  const socket = new WebSocket(url, { headers });
  const waiting = new Map();
  const answerTo = (key) => new Promise((resolve) => waiting.set(key, resolve));
  socket.on("message", (data) => {
    const { id, method, params, error } = JSON.parse(data);
    if (error || method === "session/lagged") throw new Error(String(data));
    if (method === "session/delta") deltas++;
    else if (!method) waiting.get(id)();
    else delays.push(Date.now() - params.event.at);
    if (params?.event?.type === "turn.ended") waiting.get(params.sessionId)?.(params.event);
  });
  await once(socket, "open");
  let lastId = 0;
  const request = (method, params) => (
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params })),
    answerTo(lastId)
  );
  return { request, answerTo, close: () => socket.close() };
}

const clients = await Promise.all(Array.from({ length: CLIENTS }, connect));
const ids = Array.from({ length: SESSIONS }, (_, index) => `s${index}`);
for (const sessionId of ids) {
  await clients[0].request("session/create", { sessionId, cwd: world.project });
  await Promise.all(clients.map(({ request }) => request("session/subscribe", { sessionId })));
}

const start = performance.now();
await Promise.all(
  ids.map(async (sessionId, index) => {
    const { request, answerTo } = clients[index % CLIENTS];
    await sleep(index * WORD_MS);
    for (let turn = 0; turn < TURNS; turn++) {
      const [{ status }] = await Promise.all([answerTo(sessionId), request("turn/start", { sessionId, text: "go" })]);
      if (status !== "completed") throw new Error(`A turn ended ${status}.`);
    }
  }),
);
const seconds = (performance.now() - start) / 1000;
const [, peak] = /VmHWM:\s+(\d+)/.exec(execFileSync("cat", [`/proc/${child.pid}/status`]).toString());
for (const { close } of clients) close();

delays.sort((a, b) => a - b);
const at = (share) => delays[Math.floor(share * (delays.length - 1))];
console.log(`\n${delays.length} events and ${deltas} deltas delivered in ${seconds.toFixed(1)} s`);
console.log(`Event delay: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms, most ${at(1)} ms`);
console.log(`The server's peak memory: ${Math.round((peak * 1024) / 1e6)} MB`);
