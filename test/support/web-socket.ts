import { once } from "node:events";
import { PassThrough } from "node:stream";
import { StreamMessageReader } from "vscode-jsonrpc/node";
import { WebSocket } from "ws";
import { endProcess, type World } from "./world";

export async function listen(world: World, ...args: string[]) {
  const child = world.spawn("serve", "--ws", ...args);
  if (process.env.SHOW_LOGS) child.stderr.pipe(process.stderr, { end: false });
  const [line] = await once(child.stdout, "data");
  const { url, token = world.env.TILLER_TOKEN } = JSON.parse(line);
  return { url, token, child, headers: { authorization: `Bearer ${token}` } };
}

const servers = new Map<string, ReturnType<typeof listen>>();

/** The one server that all of a world's clients share. */
export function serverOf(world: World) {
  if (!servers.has(world.home)) servers.set(world.home, listen(world));
  return servers.get(world.home);
}

export async function openWebSocket(world: World) {
  const { url, token, child } = await serverOf(world);
  return { ...(await openSocket(url, token)), pid: child.pid, kill: () => endProcess(child, "SIGKILL") };
}

/** As a pair of framed streams, like the other doors. */
export async function openSocket(url: string, token: string) {
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${token}` } });
  await once(socket, "open");
  const [input, output] = [new PassThrough(), new PassThrough()];
  new StreamMessageReader(output).listen((message) => socket.send(JSON.stringify(message)));
  output.on("end", () => socket.terminate());
  socket
    .on("message", (data) => input.write(`Content-Length: ${data.length}\r\n\r\n${data}`))
    .on("close", () => input.end());
  return { input, output };
}
