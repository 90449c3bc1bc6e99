// The server's end of a machine's connection, and no more of a server.

import { EventEmitter, on, once } from "node:events";
import type { AddressInfo } from "node:net";
import { WebSocketServer } from "ws";
import { remoteEnvironment } from "../../app-server/cluster/relay/environment";
import { Caller } from "../../app-server/cluster/relay/caller";
import { decode, encode, ToCaller } from "../../app-server/cluster/relay/messages";
import { MACHINE_PATH, MachineHello } from "../../shared/features/machines/protocol";
import type { World } from "./world";

export const [CODE, TOKEN] = ["pairing-code", "the-machines-token"];

export async function startMachineServer(world: World) {
  const state = { socket: undefined, hello: undefined as MachineHello, bearers: [], refusals: [], isCodeUsed: false };
  const listener = new WebSocketServer({
    ...{ host: "127.0.0.1", port: 0, path: MACHINE_PATH },
    verifyClient({ req }, done) {
      const bearer = req.headers.authorization.replace("Bearer ", "");
      state.bearers.push(bearer);
      if (state.refusals.length) done(false, state.refusals.shift());
      else done(bearer === TOKEN || (bearer === CODE && !state.isCodeUsed), 401);
    },
  });
  const caller = new Caller("worker", (message) => state.socket?.send(encode(message)));
  listener.on("connection", (socket) =>
    socket.once("message", (hello) => {
      state.hello = MachineHello.parse(JSON.parse(String(hello)));
      socket.send(JSON.stringify({ name: "laptop", tenant: "shop", token: state.isCodeUsed ? undefined : TOKEN }));
      Object.assign(state, { socket, isCodeUsed: true });
      socket.on("message", (frame) => caller.receive(ToCaller.parse(decode(String(frame)))));
    }),
  );
  await once(listener, "listening");
  const url = `ws://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const environment = remoteEnvironment((call) => caller.call(call));
  let commands = 0;

  return Object.assign(state, {
    ...{ url, caller, environment },
    run: (command: string | { git: string[][] }, more = {}, control = {}) =>
      environment.runCommand(
        { callId: `call-${++commands}`, command, cwd: world.project, timeoutMs: 20_000, maxCharacters: 9000, ...more },
        control,
      ),
    /** Starts the real daemon, with the code if that is still good, and waits until it is connected. */
    async connect(...options: string[]) {
      const child = world.spawn("machine", "connect", url, ...(state.isCodeUsed ? [] : ["--code", CODE]), ...options);
      const news = new EventEmitter();
      const connections = on(news, "connected");
      let stderr = "";
      child.stderr.on("data", (text) => (stderr += text));
      child.stdout.on("data", (text) => /^Connected as laptop/.test(text) && news.emit("connected"));
      const ended = once(child, "close").then(([code]) => ({ code, stderr }));
      const connected = () => Promise.race([connections.next(), ended.then(() => Promise.reject(new Error(stderr)))]);
      await connected();
      return { child, ended, connected, stderr: () => stderr };
    },
    [Symbol.dispose]() {
      caller.failAll(new Error("The test is over."));
      for (const socket of listener.clients) socket.terminate();
      listener.close();
    },
  });
}
