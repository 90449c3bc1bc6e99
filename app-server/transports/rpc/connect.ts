import { once } from "node:events";
import { connect } from "node:net";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { Client } from "../../../shared/client/client";
import { TillerError } from "../../../shared/protocol/errors";
import type { OpenClient } from "../in-process";

/** A client of a server that listens on a socket or a named pipe. Closing it leaves the server running. */
export async function connectToSocket(path: string): Promise<OpenClient> {
  const socket = connect(path);
  await once(socket, "connect");
  const connection = createMessageConnection(socket, socket);
  const lost = new Promise<never>((_, reject) => {
    connection.onClose(() => {
      reject(
        new TillerError("internal", "The connection to the daemon was lost. Its turns continue when it next starts."),
      );
      connection.dispose();
    });
  });
  lost.catch(() => undefined);
  connection.listen();
  return {
    client: new Client(connection),
    idle: async () => undefined,
    lost,
    close: async () => {
      socket.destroy();
    },
  };
}
