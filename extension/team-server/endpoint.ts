import { Client, type Connection } from "../../shared/client/client";
import { dial, safeUrl } from "../../shared/client/web-socket";
import { TillerError } from "../../shared/protocol/errors";
import type { Method } from "../../shared/protocol/methods";
import type { Endpoint } from "../server/server";
import { t } from "../l10n";

/** These methods are never sent to a team server, because they carry a provider's key or a proxy's password. */
const LOCAL_ONLY_METHODS: string[] = [
  "credentials/set",
  "provider/test",
  "provider/beginSignIn",
  "network/set",
] satisfies Method[];

/** The endpoint of a team server, or of one machine on it. */
export function teamServerEndpoint(
  address: string,
  machine: string | undefined,
  token: () => Promise<string>,
): Endpoint {
  const url = safeUrl(machine ? `${address}/machines/${encodeURIComponent(machine)}` : address);
  return {
    teamServer: { url: url.href, host: url.host },
    async open() {
      const socket = await dial(url, await token());
      let isClosing = false;
      return {
        client: new Client(withoutSecrets(socket.connection, url.host)),
        lost: new Promise((resolve) => {
          void socket.closed.then(() => {
            if (!isClosing) resolve();
          });
        }),
        close() {
          isClosing = true;
          socket.close();
        },
      };
    },
  };
}

function withoutSecrets(connection: Connection, host: string): Connection {
  return {
    onNotification: (method, handler) => connection.onNotification(method, handler),
    onRequest: (method, handler) => connection.onRequest(method, handler),
    async sendRequest(method, params) {
      if (LOCAL_ONLY_METHODS.includes(method))
        throw new TillerError(
          "forbidden",
          t("A team server uses its operator's models and keys, so yours were not sent."),
        );
      try {
        return await connection.sendRequest(method, params);
      } catch (error) {
        // Only an error from the server has `data`. Any other error means that the connection broke.
        if ((error as { data?: unknown }).data) throw error;
        throw new TillerError("unavailable", t("The connection to {0} broke before it answered.", host));
      }
    },
  };
}
