import assert from "node:assert/strict";
import { once } from "node:events";
import { WebSocketServer } from "ws";
import { dial } from "../../shared/client/web-socket";

describe("dialling a server", () => {
  it("names both versions when they differ, and hangs up", async () => {
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
    await once(server, "listening");
    const dialled = dial(new URL(`ws://127.0.0.1:${server.address().port}`), "token");
    const [socket] = await once(server, "connection");
    const { id } = JSON.parse((await once(socket, "message"))[0]);
    socket.send(JSON.stringify({ jsonrpc: "2.0", id, result: { protocolVersion: 99 } }));
    await Promise.all([assert.rejects(dialled, /speaks version 99 .* this Tiller version 1\./), once(socket, "close")]);
    server.close();
  });
});
