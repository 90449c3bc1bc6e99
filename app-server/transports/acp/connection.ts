// The JSON-RPC connection to an ACP editor. Only types come from the ACP SDK, because it builds two hundred schemas as it loads.

import type * as acp from "@agentclientprotocol/sdk";
import type { Readable, Writable } from "node:stream";
import { createMessageConnection, ResponseError, type Disposable, type MessageConnection } from "vscode-jsonrpc/node";
import * as z from "zod";
import { describeIssues, rpcErrorOf, TillerError } from "../../../shared/protocol/errors";
import { END_OF_INPUT, LineReader } from "./line-reader";

const FileText = z.object({ content: z.string() });
const PermissionAnswer = z.object({
  outcome: z.object({ outcome: z.literal("selected"), optionId: z.string() }),
});

export class EditorConnection {
  /** Resolves when the editor has gone. Requests that it has not answered then fail. */
  readonly closed: Promise<void>;
  private readonly rpc: MessageConnection;

  constructor(input: Readable, output: Writable) {
    let close: () => void;
    this.closed = new Promise<void>((resolve) => (close = resolve)).then(() => this.rpc.dispose());
    const write = (message: object): Promise<void> =>
      new Promise((resolve) => output.write(`${JSON.stringify(message)}\n`, () => resolve()));
    output.on("error", () => close());

    const reader = new LineReader(input, (error) => void write({ jsonrpc: "2.0", id: null, error: rpcErrorOf(error) }));
    const ignore = (): void => undefined;
    const noEvent = (): Disposable => ({ dispose: ignore });
    this.rpc = createMessageConnection(reader, {
      write,
      onError: noEvent,
      onClose: noEvent,
      end: ignore,
      dispose: ignore,
    });
    this.rpc.onNotification(END_OF_INPUT, () => close());
  }

  /** Call this after the handlers are registered. */
  listen(): void {
    this.rpc.listen();
  }

  onRequest<Params>(method: string, schema: z.ZodType<Params>, handle: (params: Params) => Promise<object>): void {
    this.rpc.onRequest(method, async (params: unknown) => {
      try {
        const parsed = schema.safeParse(params);
        if (!parsed.success) throw new TillerError("invalidParams", `${method}: ${describeIssues(parsed.error)}.`);
        return await handle(parsed.data);
      } catch (error) {
        const { code, message, data } = rpcErrorOf(error);
        // In ACP, -32000 asks the editor to log in, which Tiller does not offer.
        throw new ResponseError(code === -32000 ? -32603 : code, message, data);
      }
    });
  }

  /** A notification has no answer, so an invalid one is dropped. */
  onNotification<Params>(method: string, schema: z.ZodType<Params>, handle: (params: Params) => void): void {
    this.rpc.onNotification(method, (params: unknown) => {
      const parsed = schema.safeParse(params);
      if (parsed.success) handle(parsed.data);
    });
  }

  async sendUpdate(params: acp.SessionNotification): Promise<void> {
    await this.rpc.sendNotification("session/update", params);
  }

  /** Resolves with the id of the chosen option, or with undefined if the user chose none. */
  async requestPermission(params: acp.RequestPermissionRequest): Promise<string | undefined> {
    const answer = await this.rpc.sendRequest("session/request_permission", params);
    return PermissionAnswer.safeParse(answer).data?.outcome.optionId;
  }

  async readTextFile(params: acp.ReadTextFileRequest): Promise<acp.ReadTextFileResponse> {
    return FileText.parse(await this.rpc.sendRequest("fs/read_text_file", params));
  }

  async writeTextFile(params: acp.WriteTextFileRequest): Promise<void> {
    await this.rpc.sendRequest("fs/write_text_file", params);
  }
}
