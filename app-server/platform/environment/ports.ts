// Finds the TCP ports that a command listens on.

import { existsSync } from "node:fs";
import { connect } from "node:net";
import { listenersOf, openFilesOf, type Listener } from "./sandbox/network/listeners";
import { outputOf, processesOf } from "./shell";

const CONNECT_TIMEOUT_MS = 500;

/**
 * The ports of the command that `leader` leads and `mark` marks, as the command itself numbers them. On Windows, where
 * Tiller cannot list a command's processes, there are none.
 */
export async function portsOf(leader: number, mark: string): Promise<number[]> {
  return [...new Set((await socketsOf(leader, mark)).map(({ port }) => port))];
}

/** The same, each with the loopback address at which it answers. Another program may have the port at the other one. */
export async function socketsOf(leader: number, mark: string): Promise<Pick<Listener, "address" | "port">[]> {
  if (process.platform === "win32") return [];
  const pids = await processesOf(leader, mark);
  if (!pids.length) return [];
  if (process.platform !== "linux") {
    const listed = await outputOf("/usr/sbin/lsof", ["-a", "-p", pids.join(), "-iTCP", "-sTCP:LISTEN", "-nP", "-Ftn"]);
    return [...listed.matchAll(/^tIPv([46])\nn.*:(\d+)$/gm)].map(([, version, port]) => ({
      address: version === "6" ? "::1" : "127.0.0.1",
      port: Number(port),
    }));
  }
  const open = openFilesOf(pids.map(String));
  return (await listenersAround(pids)).filter(({ inode }) => open.has(`socket:[${inode}]`));
}

/** Whether any program listens on this port of the command's loopback, which in a sandbox is not the machine's. */
export async function isListenedOn(port: number, leader: number, mark: string): Promise<boolean> {
  if (process.platform !== "linux")
    return (await Promise.all(["127.0.0.1", "::1"].map((host) => accepts(host, port)))).includes(true);
  return (await listenersAround(await processesOf(leader, mark))).some((listener) => listener.port === port);
}

/** A process that has ended has no network to look at. */
async function listenersAround(pids: number[]): Promise<Listener[]> {
  const pid = pids.find((one) => existsSync(`/proc/${one}/net/tcp`));
  return pid === undefined ? [] : listenersOf(pid);
}

function accepts(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port, timeout: CONNECT_TIMEOUT_MS });
  return new Promise<boolean>((resolve) => {
    socket.once("connect", () => resolve(true));
    socket.once("timeout", () => resolve(false));
    socket.on("error", () => resolve(false));
  }).finally(() => socket.destroy());
}
