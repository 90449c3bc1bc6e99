import { Client, type Connection } from "../../shared/client/client";
import { dial, safeUrl } from "../../shared/client/web-socket";
import { TillerError } from "../../shared/protocol/errors";
import type { Method } from "../../shared/protocol/methods";
import type { Route } from "../server/server";
import { t } from "../words";

/** They carry a provider's key or a proxy's password. */
const KEPT_HERE: string[] = ["credentials/set", "provider/test", "network/set"] satisfies Method[];

/** The way to a team's server, or to one machine on it. */
export function teamRoute(address: string, machine: string | undefined, token: () => Promise<string>): Route {
  const url = safeUrl(machine ? `${address}/machines/${encodeURIComponent(machine)}` : address);
  return {
    team: { url: url.href, host: url.host },
    async open() {
      const wire = await dial(url, await token());
      let isClosing = false;
      return {
        client: new Client(guarded(wire.connection, url.host)),
        lost: new Promise((resolve) => void wire.closed.then(() => isClosing || resolve())),
        close() {
          isClosing = true;
          wire.close();
        },
      };
    },
  };
}

function guarded(connection: Connection, host: string): Connection {
  return {
    onNotification: (method, handler) => connection.onNotification(method, handler),
    onRequest: (method, handler) => connection.onRequest(method, handler),
    async sendRequest(method, params) {
      if (KEPT_HERE.includes(method))
        throw new TillerError(
          "forbidden",
          t("A team's server uses its operator's models and keys, so yours were not sent."),
        );
      try {
        return await connection.sendRequest(method, params);
      } catch (error) {
        // Only the server's own refusals have data.
        if ((error as { data?: unknown }).data) throw error;
        throw new TillerError("unavailable", t("The connection to {0} broke before it answered.", host));
      }
    },
  };
}
