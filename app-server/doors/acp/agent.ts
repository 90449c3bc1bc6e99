import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError, type AgentContext } from "@agentclientprotocol/sdk";
import type * as acp from "@agentclientprotocol/sdk";
import { Readable, Writable } from "node:stream";
import type { Client } from "../../../shared/client/client";
import { runTurn, type Answer } from "../../../shared/client/run-turn";
import type { Approval } from "../../../shared/protocol/approval";
import { rpcErrorOf, TillerError } from "../../../shared/protocol/errors";
import type { StartServer } from "../../core/server";
import { build } from "../../platform/installation";
import { connectInProcess } from "../in-process";
import { toldToEnd } from "../lifetime";
import { answerOf, chunkOf, historyUpdatesOf, permissionRequestOf, promptOf, toolUpdatesOf } from "./translate";

/** The Agent Client Protocol, as a client of the same handlers as every other door. */
export async function serveAcp(startServer: StartServer): Promise<void> {
  const open = connectInProcess(await startServer({ kind: "oneShot", variables: process.env }));
  const { client } = open;
  const prompts = new Map<string, AbortController>();

  const connection = agent({ name: "tiller" })
    .onRequest("initialize", () => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: "tiller", title: "Tiller", version: build.version },
      agentCapabilities: { loadSession: true, promptCapabilities: { embeddedContext: true, image: true } },
    }))
    .onRequest("session/new", async ({ params: { cwd } }) => {
      return { sessionId: (await client.request("session/create", { cwd }).catch(refuse)).sessionId };
    })
    .onRequest("session/load", async ({ params: { sessionId }, client: editor }) => {
      await replay(client, editor, sessionId).catch(refuse);
      return {};
    })
    .onRequest("session/prompt", async ({ params, client: editor }) => {
      const stop = new AbortController();
      prompts.set(params.sessionId, stop);
      return prompt(client, editor, params, stop.signal).catch(refuse);
    })
    .onNotification("session/cancel", ({ params }) => prompts.get(params.sessionId)?.abort())
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));

  await Promise.race([connection.closed, toldToEnd()]);
  await open.close();
}

async function prompt(
  client: Client,
  editor: AgentContext,
  { sessionId, prompt: blocks }: acp.PromptRequest,
  signal: AbortSignal,
): Promise<acp.PromptResponse> {
  // If the editor is gone, the connection closes and the turn is interrupted.
  const send = (update: acp.SessionUpdate): void =>
    void editor.notify("session/update", { sessionId, update }).catch(() => undefined);
  const approve = async (approval: Approval): Promise<Answer | undefined> =>
    approval.questions
      ? { decision: "deny", note: "This editor cannot show questions. Ask in your reply instead." }
      : answerOf(await editor.request("session/request_permission", permissionRequestOf(sessionId, approval)), signal);
  let stopReason: acp.StopReason = "end_turn";

  const { status, error } = await runTurn(client, {
    ...{ sessionId, signal, approve, ...promptOf(blocks) },
    onText: (text, kind) => send(chunkOf(kind, text)),
    onEvent(event) {
      toolUpdatesOf(event).forEach(send);
      if (event.type !== "model.replied") return;
      stopReason =
        event.stopReason === "maxTokens" ? "max_tokens" : event.stopReason === "refusal" ? "refusal" : "end_turn";
    },
  });
  if (error && !signal.aborted) throw new TillerError(error.kind, error.message);
  return { stopReason: status === "completed" && !signal.aborted ? stopReason : "cancelled" };
}

async function replay(client: Client, editor: AgentContext, sessionId: string): Promise<void> {
  const pages = [];
  for (let beforeSeq = (await client.request("session/get", { sessionId })).state.seq + 1; beforeSeq > 1;) {
    const { events } = await client.request("session/events", { sessionId, beforeSeq, limit: 1000 });
    pages.unshift(events);
    beforeSeq = events[0]?.seq ?? 1;
  }
  for (const update of pages.flat().flatMap(historyUpdatesOf))
    await editor.notify("session/update", { sessionId, update });
}

/** In ACP, -32000 asks the editor to log in, which Tiller does not offer. */
function refuse(error: unknown): never {
  const { code, message, data } = rpcErrorOf(error);
  throw new RequestError(code === -32000 ? -32603 : code, message, data);
}
