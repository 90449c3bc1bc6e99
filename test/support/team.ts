// A team's cluster of real processes, and a user's machine.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createConnection, createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { createServer as createSecureServer } from "node:tls";
import { addDatabase, startWorker } from "./postgres";
import { connect } from "./tiller";
import { listen, openSocket } from "./web-socket";
import { createWorld, type WorldOptions } from "./world";

export async function startTeam(options: WorldOptions = {}) {
  const world = await createWorld(options);
  await addDatabase(world);
  const server = await listen(world);

  async function operate(...args: string[]) {
    const { stdout, stderr } = await world.cli("tenant", ...args);
    assert.equal(stderr, "");
    return JSON.parse(stdout);
  }

  async function addTenant(name: string, ...caps: string[]) {
    await operate("add", name, ...caps);
    const { id, token } = await operate("token", name);
    const open = (machine?: string, { url } = server) =>
      connect(world, () => openSocket(machine ? `${url}/machines/${machine}` : url, token));

    /** Lends the world's project, or `folder`. */
    async function pair(machine: string, { url = server.url, folder = world.project, flags = [] } = {}) {
      const { code } = await (await open()).request("machine/pair", { name: machine });
      const [home, userHome] = ["tiller", "home"].map((part) => join(world.base, `${name}-${machine}`, part));
      mkdirSync(userHome, { recursive: true });
      const env = { PATH: process.env.PATH, HOME: userHome, TILLER_HOME: home };
      const child = world.spawnWith(env, "machine", "connect", url, "--folder", folder, "--code", code, ...flags);
      let said = "";
      for (const stream of [child.stdout, child.stderr])
        stream.on("data", (text) => child.emit("said", (said += text)));
      while (!said.includes("Connected as")) await once(child, "said");
      return { child, said: () => said };
    }
    return { id, token, open, pair };
  }

  return { ...world, server, operate, addTenant, addWorker: (...args: string[]) => startWorker(world, ...args) };
}

/** A network between a client and `target` that a test can cut. */
export async function startLink(target: string, tls = undefined) {
  const sockets = new Set<ReturnType<typeof createConnection>>();
  let isUp = true;
  let dropAfter: RegExp | undefined;
  const listener = (tls ? createSecureServer(tls) : createServer()).unref();
  listener.on(tls ? "secureConnection" : "connection", (near) => {
    if (!isUp) return void near.destroy();
    const far = createConnection(Number(new URL(target).port), "127.0.0.1");
    for (const socket of [near, far]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => undefined).on("close", () => [near, far].forEach((end) => end.end()));
    }
    near.pipe(far);
    far.on("data", (data) => {
      if (!dropAfter?.test(data.toString("latin1"))) return near.write(data);
      dropAfter = undefined;
      listener.emit("dropped", near.destroy());
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return {
    url: target
      .replace(/^ws:/, tls ? "wss:" : "ws:")
      .replace(/(127\.0\.0\.1):\d+/, `$1:${(listener.address() as AddressInfo).port}`),
    cut() {
      isUp = false;
      for (const socket of sockets) socket.destroy();
    },
    mend: () => void (isUp = true),
    /** Breaks a connection in place of passing on its next such answer. */
    loseAnswer: (pattern: RegExp) => ((dropAfter = pattern), once(listener, "dropped")),
  };
}

/** Each event came once, in order. */
export function assertWhole(events: { seq: number }[]) {
  assert.deepEqual(
    events.map(({ seq }) => seq),
    events.map((_, index) => events[0].seq + index),
  );
}
