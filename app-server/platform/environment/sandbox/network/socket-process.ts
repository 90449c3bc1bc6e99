// The entry point of the process that opens sockets inside a sandbox, and hands them to the server. See sockets.ts.

import { createServer, Socket, type Server } from "node:net";
import type { SocketRequest } from "./sockets";

process.on("message", ({ id, action, address, port }: SocketRequest) => {
  const fail = (): void => void process.send?.({ id });
  const handOver = (handle: Server | Socket, done: () => void): void => void process.send?.({ id }, handle, {}, done);
  if (action === "listen") {
    const server = createServer().on("error", fail);
    server.listen(port, address, () => handOver(server, () => server.close()));
  } else {
    // The socket is paused, or this process could read the first bytes of a server that speaks first.
    const socket = new Socket().pause().on("error", fail);
    socket.connect(port, address, () => handOver(socket, () => undefined));
  }
});
