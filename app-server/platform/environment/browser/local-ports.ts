// What the browser must know of this machine's ports.

import type { Socket } from "node:net";
import type { BrowserCall } from "../environment";
import { listenersOf } from "../sandbox/network/listeners";
import { LOCALHOST } from "../sandbox/network/target";
import { connectTo } from "../sandbox/network/upstream";
import { outputOf } from "../shell";

type Connect = () => Promise<Socket>;

export interface OwnServers {
  serverInSandbox(sessionIds: string[], port: number): Promise<Connect | undefined>;
  addressOfCommand(commandIds: string[], port: number): Promise<string | undefined>;
}

/**
 * How to connect to the owners' server on a port. Undefined if they have none. A port means what it means to their
 * commands, so one inside a sandbox comes before the machine's.
 */
export async function findOwnServer(
  servers: OwnServers,
  { sessionIds, commandIds }: BrowserCall["serverOwners"],
  port: number,
): Promise<Connect | undefined> {
  const inside = await servers.serverInSandbox(sessionIds, port);
  if (inside) return inside;
  const address = await servers.addressOfCommand(commandIds, port);
  return address === undefined ? undefined : () => connectTo({ host: address, port });
}

/** The kernel's list lacks a port that a firewall rule forwards, and only Linux has that list. Nothing is sent. */
export async function isListenedOn(port: number): Promise<boolean> {
  if ((await listenersOf("self")).some((listener) => listener.port === port)) return true;
  const socket = await connectTo({ host: LOCALHOST, port }, ["127.0.0.1", "::1"]).catch(() => undefined);
  return Boolean(socket?.destroy());
}

/** Whether this process listens on the port, on macOS or Windows. */
export async function isThisProcess(port: number): Promise<boolean> {
  const pid = String(process.pid);
  if (process.platform !== "win32")
    return (await outputOf("/usr/sbin/lsof", ["-a", "-p", pid, `-iTCP:${port}`, "-sTCP:LISTEN", "-t"])).trim() === pid;
  const netstat = `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\netstat.exe`;
  const table = await outputOf(netstat, ["-ano"], { windowsHide: true });
  // The name of the state is translated, but only a listening socket has the remote port 0.
  return new RegExp(`^\\s*TCP\\s+\\S+:${port}\\s+\\S+:0\\s.*\\s${pid}\\s*$`, "m").test(table);
}
