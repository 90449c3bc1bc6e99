import type * as acp from "@agentclientprotocol/sdk";
import type { StartServer } from "../../core/server";
import { build } from "../../platform/installation";
import { connectInProcess } from "../in-process";
import { terminationRequested } from "../lifetime";
import { bufferHandlers } from "./buffers";
import { EditorConnection } from "./connection";
import { Cancel, Initialize, ListSessions, NewSession, OpenSession, Prompt, SetMode } from "./requests";
import { EditorSessions } from "./sessions";

const ACP_VERSION: typeof acp.PROTOCOL_VERSION = 1;

/** Serves the Agent Client Protocol, as a client of the same handlers that the other transports call. */
export async function serveAcp(startServer: StartServer): Promise<void> {
  const open = connectInProcess(await startServer({ kind: "oneShot", variables: process.env }));
  const editor = new EditorConnection(process.stdin, process.stdout);
  const sessions = new EditorSessions(open.client, editor);

  editor.onRequest("initialize", Initialize, async ({ clientCapabilities }): Promise<acp.InitializeResponse> => {
    const { readTextFile, writeTextFile } = clientCapabilities.fs;
    if (readTextFile)
      await open.client.attachEditor(bufferHandlers(editor, writeTextFile, (path) => sessions.sessionContaining(path)));
    return {
      protocolVersion: ACP_VERSION,
      agentInfo: { name: "tiller", title: "Tiller", version: build.version },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { embeddedContext: true, image: true },
        mcpCapabilities: { http: true },
        sessionCapabilities: { list: {}, resume: {}, additionalDirectories: {} },
      },
    };
  });
  editor.onRequest("session/new", NewSession, (params) => sessions.create(params));
  editor.onRequest("session/load", OpenSession, (params) => sessions.load(params));
  editor.onRequest("session/resume", OpenSession, (params) => sessions.resume(params));
  editor.onRequest("session/list", ListSessions, (params) => sessions.list(params));
  editor.onRequest("session/set_mode", SetMode, (params) => sessions.setMode(params));
  editor.onRequest("session/prompt", Prompt, (params) => sessions.prompt(params));
  editor.onNotification("session/cancel", Cancel, ({ sessionId }) => sessions.cancel(sessionId));
  editor.listen();

  await Promise.race([editor.closed, terminationRequested()]);
  await open.close();
}
