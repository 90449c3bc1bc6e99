// Authenticates WebSocket connections. Whoever has the server's own token can run commands as its user.

import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { MACHINE_PATH } from "../../../shared/features/machines/protocol";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { Connection, MachineSocket, Server } from "../../core/server";
import { serverLog } from "../../platform/server-log";

export type Admission =
  { connection: Connection } | { acceptMachine: (socket: MachineSocket) => void } | { status: number; reason: string };

const STATUSES = { forbidden: 403, authentication: 401, notFound: 404, unavailable: 503 } as const;

export async function admit(
  server: Server,
  request: IncomingMessage,
  token: string,
  origins: string[],
): Promise<Admission> {
  try {
    return await admitOrThrow(server, request, token, origins);
  } catch (error) {
    for (const [kind, status] of Object.entries(STATUSES))
      if (isKind(error, kind as keyof typeof STATUSES)) return { status, reason: error.message };
    serverLog("Cannot accept a connection", error);
    return { status: 500, reason: "Internal error. See the server's log." };
  }
}

/** A browser cannot set a header, so it offers the token as a subprotocol. A token in the URL would end up in logs. */
async function admitOrThrow(
  server: Server,
  { headers, url = "/" }: IncomingMessage,
  token: string,
  origins: string[],
): Promise<Admission> {
  if (headers.origin !== undefined && !origins.includes(headers.origin.toLowerCase()))
    throw new TillerError("forbidden", "Pages of this origin may not connect. Name it with --origin.");
  const offered =
    /^Bearer +(.+)/i.exec(headers.authorization ?? "")?.[1] ??
    /(?:^|[ ,])token\.([^ ,]+)/.exec(headers["sec-websocket-protocol"] ?? "")?.[1];
  const path = url.replace(/\/*(\?.*)?$/, "");
  const machine = /^\/machines\/(.+)/.exec(path)?.[1] ?? null;
  const isOwn = timingSafeEqual(digestOf(offered ?? ""), digestOf(token));
  if (isOwn && !machine && path !== MACHINE_PATH)
    return { connection: { server, revoked: new Promise(() => undefined), leave: () => undefined } };
  if (isOwn)
    throw new TillerError("notFound", "Machines belong to the tenants of a team server. Use a tenant's token.");
  if (!offered || !server.cluster)
    throw new TillerError("authentication", 'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN".');
  const { authenticator } = server.cluster;
  return path === MACHINE_PATH
    ? { acceptMachine: await authenticator.admitMachine(offered) }
    : { connection: await authenticator.admit(offered, machine) };
}

function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
