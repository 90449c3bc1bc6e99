// A server whose disk can be made to fail, and that can be started again after a kill.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { callTools, connect, say } from "./tiller";
import { createWorld, endProcess } from "./world";

export const KILLED = Symbol("killed");

export async function startOnFaultyDisk(options = {}) {
  const planned = [];
  const world = await createWorld({ ...options, model: () => planned.shift() ?? say("Done.") });
  const library = join(world.base, "disk-faults.so");
  const control = join(world.base, "disk-faults");
  execFileSync("cc", ["-shared", "-fPIC", "-o", library, join(import.meta.dirname, "disk-faults.c"), "-ldl"]);
  let serial = 0;
  let exited;

  function open() {
    const child = world.spawnWith({ ...world.env, LD_PRELOAD: library, DISK_FAULTS: control }, "serve", "--stdio");
    child.stdin.on("error", () => undefined);
    child.stderr.resume();
    exited = once(child, "exit").then(() => KILLED);
    return { input: child.stdout, output: child.stdin, pid: child.pid, kill: () => endProcess(child, "SIGKILL") };
  }

  const app = {
    ...world,
    server: await connect(world, open),

    /** One turn in which the agent makes these calls. Returns their results. */
    async act(sessionId, ...calls) {
      const { server } = app;
      planned.splice(0, Infinity, callTools(...calls));
      await server.request("session/subscribe", { sessionId });
      const { turnId } = await server.request("turn/start", { sessionId, text: "go" });
      const { seq, status, error } = await server.nextOfAnyType(
        (event) => event.type === "turn.ended" && event.turnId === turnId,
      );
      if (status !== "completed") throw new Error(`The turn ended ${status}: ${error?.message}`);
      const results = server.events.filter(
        (event) => event.sessionId === sessionId && event.type === "tool.finished" && event.seq < seq,
      );
      return results.slice(-calls.length);
    },

    /** Gives `{result}`, `{error}`, or KILLED with a new server running. The kinds of fault are in disk-faults.c. */
    async withFault(fault: { kind: string; count: number } | undefined, work: () => Promise<unknown>) {
      const folders = `${world.project}/ ${join(world.home, "worktrees")}/`;
      if (fault) writeFileSync(control, `${++serial} ${app.server.pid} ${fault.kind} ${fault.count} ${folders}`);
      const settled = work().then(
        (result) => ({ result }),
        (error) => (error.kind && error.kind !== "closed" ? { error } : Promise.race([exited, stillRunning(error)])),
      );
      const outcome = await Promise.race([exited, settled]);
      writeFileSync(control, "");
      if (outcome === KILLED) app.server = await connect(world, open);
      return outcome;
    },
  };

  /** A request fails as its server dies, a moment before the exit is reported. */
  async function stillRunning(error) {
    await app.server.request("session/list", {}).catch(() => exited);
    if (world.isRunning(app.server.pid)) throw error;
    return exited;
  }
  return app;
}
