import { agent, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import { rpcErrorOf } from "../../../shared/protocol/errors";
import type { StartServer } from "../../core/server";
import { build } from "../../platform/installation";
import { connectInProcess } from "../in-process";
import { toldToEnd } from "../lifetime";
import { bufferHandlers } from "./buffers";
import { EditorSessions } from "./sessions";
import { stdioStream } from "./stdio";

/** The Agent Client Protocol, as a client of the same handlers as every other door. */
export async function serveAcp(startServer: StartServer): Promise<void> {
  const open = connectInProcess(await startServer({ kind: "oneShot", variables: process.env }));
  const sessions = new EditorSessions(open.client);

  const connection = agent({ name: "tiller" })
    .onRequest("initialize", async ({ params, client: editor }) => {
      const { readTextFile, writeTextFile = false } = params.clientCapabilities?.fs ?? {};
      if (readTextFile)
        await open.client.attachEditor(bufferHandlers(editor, writeTextFile, (path) => sessions.holding(path)));
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: "tiller", title: "Tiller", version: build.version },
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { embeddedContext: true, image: true },
          mcpCapabilities: { http: true },
          sessionCapabilities: { list: {}, resume: {}, additionalDirectories: {} },
        },
      };
    })
    .onRequest("session/new", ({ params, client }) => sessions.create(client, params).catch(refuse))
    .onRequest("session/load", ({ params, client }) => sessions.load(client, params).catch(refuse))
    .onRequest("session/resume", ({ params, client }) => sessions.resume(client, params).catch(refuse))
    .onRequest("session/list", ({ params }) => sessions.list(params).catch(refuse))
    .onRequest("session/set_mode", ({ params }) => sessions.setMode(params).catch(refuse))
    .onRequest("session/prompt", ({ params, client }) => sessions.prompt(client, params).catch(refuse))
    .onNotification("session/cancel", ({ params }) => sessions.cancel(params.sessionId))
    .connect(stdioStream());

  await Promise.race([connection.closed, toldToEnd()]);
  await open.close();
}

/** In ACP, -32000 asks the editor to log in, which Tiller does not offer. */
function refuse(error: unknown): never {
  const { code, message, data } = rpcErrorOf(error);
  throw new RequestError(code === -32000 ? -32603 : code, message, data);
}
