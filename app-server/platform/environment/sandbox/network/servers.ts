import type { Socket } from "node:net";
import type { Sandbox } from "../sandbox";
import { listenersOf, tillersPorts } from "./listeners";
import { socketsIn } from "./sockets";

/** How to connect to the program that listens on a port in one of these sandboxes. Undefined if none does. */
export async function serverIn(sandboxes: Sandbox[], port: number): Promise<(() => Promise<Socket>) | undefined> {
  for (const sandbox of sandboxes) {
    const listeners = (await listenersOf(sandbox.pid)).filter((listener) => listener.port === port);
    const [first] = listeners;
    // Tiller itself listens there for the proxy, and for each port that leads to a program of the user's.
    if (!first || tillersPorts(listeners).size) continue;
    return async () => {
      const socket = await socketsIn(sandbox).connect(first.address, port);
      if (socket) return socket.setNoDelay();
      throw Object.assign(new Error(`Nothing listens on port ${port}.`), { code: "ECONNREFUSED" });
    };
  }
  return undefined;
}
