// A client of the real server, as an editor would be.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createConnection } from "node:net";
import { join } from "node:path";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { Client } from "../../shared/client/client";
import { methods, type Method, type Params } from "../../shared/protocol/methods";
import { resultSchemaOf } from "../../shared/protocol/spec";
import { callTools, say } from "./model/script";
import { openWebSocket } from "./web-socket";
import { createWorld, endProcess, type World, type WorldOptions } from "./world";

export * from "./model/script";

const DOORS = {
  stdio: openStdio,
  daemon: openDaemon,
  "foreground daemon": openForegroundDaemon,
  WebSocket: openWebSocket,
};
type Door = keyof typeof DOORS;

/** A world with one client connected. */
export async function startTiller(options: WorldOptions & { door?: Door } = {}) {
  const world = await createWorld(options);
  return { ...world, ...(await connect(world, options.door)) };
}

/** Runs the calls of one reply without approvals, and gives the results that the model then reads. */
export async function resultsOf(options: WorldOptions, ...calls: [string, unknown][]) {
  const app = await startTiller({ ...options, model: [callTools(...calls), say("Done.")] });
  const session = await app.openSession({ permissionMode: "bypassPermissions" });
  assert.equal((await session.run("go")).status, "completed");
  const results = app.model.requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
  return { ...app, ...session, results };
}

export async function connect(world: World, door: Door | ((world: World) => Promise<object>) = "stdio") {
  const { input, output, pid, kill } = await (typeof door === "string" ? DOORS[door] : door)(world);
  const connection = createMessageConnection(input, output);
  const client = new Client(connection);
  const events = watch(client, "session/event", ({ sessionId, event }) => ({ sessionId, ...event }));
  const deltas = watch(client, "session/delta");
  const summaries = watch(client, "session/changed", ({ session }) => session);
  connection.listen();

  /** Every result is checked against the contract. */
  async function request<M extends Method>(method: M, params: Params<M>) {
    const result = await client.request(method, params);
    (await resultSchemaOf(methods[method])).parse(result);
    return result;
  }

  /** A turn that fails while a test waits for something else fails the test, with its reason. */
  async function nextEvent(type: string, fits = (_event) => true) {
    const isWanted = (event) => event.type === type && fits(event);
    const event = await events.next((next) => isWanted(next) || next.status === "failed");
    assert.ok(isWanted(event), `waited for ${type}, but the turn failed: ${event.error?.message}`);
    return event;
  }

  return {
    client,
    pid,
    /** SIGKILL, as in a crash. */
    kill,
    disconnect: () => void output.end(),
    request,
    events: events.all,
    deltas: deltas.all,
    nextEvent,
    nextOfAnyType: events.next,
    nextDelta: deltas.next,
    nextSummary: summaries.next,

    /** The error of a request that must fail, which must be one that the method lists. */
    async refusal<M extends Method>(method: M, params: Params<M>) {
      const error = await client.request(method, params).then(
        () => assert.fail(`${method} succeeded`),
        (thrown) => thrown,
      );
      const listed = [...(methods[method]?.errors ?? ["unknownMethod"]), "invalidParams", "storeTooNew"];
      assert.ok(listed.includes(error.kind), `${method} does not list ${error.kind}: ${error.message}`);
      return error;
    },

    /** Creates a session in the project, and subscribes to it. */
    async openSession(params: Params<"session/create"> = {}) {
      const { sessionId, workDir } = await request("session/create", { cwd: world.project, ...params });
      await request("session/subscribe", { sessionId });
      const start = (text: string, more = {}) => request("turn/start", { sessionId, text, ...more });
      return {
        sessionId,
        workDir,
        start,
        state: async () => (await request("session/get", { sessionId })).state,
        /** Runs a turn that needs no approval, and returns its last event. */
        async run(text: string, more = {}) {
          const { turnId } = await start(text, more);
          return nextEvent("turn.ended", (event) => event.turnId === turnId);
        },
      };
    },

    /** Answers the next approval, and returns it. */
    async answer(decision: "allow" | "deny", more = {}) {
      const approval = await nextEvent("approval.requested");
      await request("approval/resolve", { approvalId: approval.approvalId, decision, ...more });
      return approval;
    },
  };
}

function openStdio(world: World) {
  const child = world.spawn("serve", "--stdio");
  child.stderr.pipe(process.stderr, { end: false });
  return { input: child.stdout, output: child.stdin, pid: child.pid, kill: () => endProcess(child, "SIGKILL") };
}

async function openDaemon(world: World) {
  const { stdout, stderr } = await world.cli("daemon", "start");
  assert.equal(stderr, "");
  const { socket: path, pid } = JSON.parse(stdout);
  const socket = createConnection(path);
  await once(socket, "connect");
  async function kill() {
    process.kill(pid, "SIGKILL");
    await new Promise((resolve) => socket.once("close", resolve));
  }
  return { input: socket, output: socket, pid, kill };
}

/** Quicker to start again and again. */
async function openForegroundDaemon(world: World) {
  const child = world.spawn("serve", "--daemon");
  await once(child.stderr, "data");
  const socket = createConnection(join(world.home, "daemon/socket")).on("error", () => undefined);
  return { input: socket, output: socket, pid: child.pid, kill: () => endProcess(child, "SIGKILL") };
}

/** Records notifications. `next` gives each one out once, whether it came before the call or comes after. */
function watch(client: Client, name, shape = (payload) => payload) {
  const all = [];
  const taken = new Set();
  const arrivals = new EventEmitter();
  client.on(name, (payload) => arrivals.emit("arrival", all.push(shape(payload))));
  async function next(fits = (_item) => true) {
    for (;;) {
      const item = all.find((candidate) => !taken.has(candidate) && fits(candidate));
      if (item) return taken.add(item) && item;
      await once(arrivals, "arrival");
    }
  }
  return { all, next };
}
