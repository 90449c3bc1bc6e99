// The server's end of a machine's connection. It forwards calls from any process to the machine, and sends the answers
// back.

import { randomUUID } from "node:crypto";
import {
  MACHINE_CLOSES,
  MACHINE_PROTOCOL,
  MachineHello,
  type MachineWelcome,
} from "../../../shared/features/machines/protocol";
import { describeIssues, messageOf } from "../../../shared/protocol/errors";
import { textHead } from "../../../shared/util/truncate";
import type { MachineSocket } from "../../core/server";
import type { Services } from "../../core/services";
import { build } from "../../platform/installation";
import { serverLog } from "../../platform/server-log";
import type { Cluster } from "../database/cluster";
import type { Token } from "../database/tenants";
import { decode, encode, ToCaller, type ToCallee } from "../relay/messages";
import { Channels } from "./channels";
import type { Spaces } from "./spaces";

/** The WebSocket close code for an internal error. */
const INTERNAL_ERROR = 1011;

interface Parts {
  cluster: Cluster;
  spaces: Spaces;
  watch(tokenId: string): { revoked: Promise<void>; forget: () => void };
}

export async function serveMachine(parts: Parts, token: Token, socket: MachineSocket): Promise<void> {
  const { cluster, spaces } = parts;
  const { tenant, label: name } = token;
  const space = `${tenant}/${name}`;
  const machines = cluster.machinesOf(tenant);
  const connection = randomUUID();
  const channels = new Channels(cluster, space);
  const frames = socket.frames[Symbol.asyncIterator]();
  let watched: ReturnType<Parts["watch"]> | undefined;
  try {
    const first = await frames.next();
    if (first.done) return;
    const hello = helloOf(first.value);
    if (typeof hello === "string") return socket.close(MACHINE_CLOSES.version, hello);
    const machineToken = token.kind === "pairing" ? await machines.pair(token) : { id: token.id, secret: undefined };
    if (!machineToken) return socket.close(MACHINE_CLOSES.revoked, "The code has been used.");

    let isWelcomed = false;
    watched = parts.watch(machineToken.id);
    void watched.revoked.then(() => socket.close(MACHINE_CLOSES.revoked, "This machine has been revoked."));
    await channels.listen("machine", (call: ToCallee) => {
      if (isWelcomed) socket.send(encode(call));
    });
    await channels.listen("arrivals", (other: string) => {
      if (other !== connection) socket.close(MACHINE_CLOSES.replaced, "Another has connected under this name.");
    });
    channels.publish("arrivals", connection);
    await machines.markOnline(name, hello, connection);
    socket.send(encode({ name, tenant, token: machineToken.secret } satisfies MachineWelcome));
    isWelcomed = true;
    await spaces.use(space, ({ services }) => wakeTurns(services));
    serverLog(`The machine ${space} has connected.`);

    for (let frame = await frames.next(); !frame.done; frame = await frames.next()) {
      const answer = ToCaller.parse(decode(frame.value));
      channels.publish(`machine answer ${answer.to}`, answer);
    }
  } catch (error) {
    serverLog(`Dropped the machine ${space}: ${messageOf(error)}`);
    socket.close(INTERNAL_ERROR, "The server could not serve it.");
  } finally {
    watched?.forget();
    channels.close();
    await machines
      .markOffline(connection)
      .catch((error: unknown) => serverLog(`Cannot note that ${space} left`, error));
  }
}

/** Returns the machine's greeting, or else the reason why the machine cannot be served. */
function helloOf(frame: string): MachineHello | string {
  const greeting = decode(frame) as Partial<MachineHello> | null;
  if (greeting?.protocol !== MACHINE_PROTOCOL)
    return `The server runs Tiller ${build.version}, which speaks another protocol. Install that version.`;
  if ((greeting.platform === "win32") !== (process.platform === "win32"))
    return "A Windows machine and any other system do not understand each other's paths.";
  const hello = MachineHello.safeParse(greeting);
  return hello.data ?? textHead(describeIssues(hello.error), 100);
}

function wakeTurns({ log }: Services): Promise<void> {
  return log.transact(async (batch) => {
    for (const { state } of await batch.store.sessions({ isWaiting: true }))
      await batch.append(state.sessionId, ({ turn }) => (turn?.waitingForMachine ? [{ type: "turn.resumed" }] : []));
  });
}
