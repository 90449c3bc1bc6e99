import * as z from "zod";
import { Nothing, type MethodTable } from "./spec";

export const PROTOCOL_VERSION = 1;

/** What `tiller daemon start` prints. */
export interface DaemonAddress {
  socket: string;
  log: string;
  pid: number;
  version: string;
}

export const serverMethods = {
  initialize: {
    summary:
      "Perform the optional handshake. It has the same shape as in LSP, so that an editor's LSP client can connect.",
    params: z.looseObject({}),
    result: z.object({
      capabilities: Nothing,
      protocolVersion: z.number(),
      serverInfo: z.object({ name: z.string(), version: z.string(), builtAt: z.number(), pid: z.number() }),
      settingsFile: z
        .string()
        .describe("The path of the user's settings.json, which need not exist. It is empty for a tenant."),
    }),
    errors: [],
  },
  shutdown: {
    summary:
      "Prepare to close this connection, as in LSP. The `exit` notification then closes it. The daemon's turns keep running.",
    params: Nothing,
    result: z.null(),
    errors: [],
  },
  "server/drain": {
    summary: "Finish the steps in progress, then exit. The next daemon continues the turns.",
    params: Nothing,
    result: Nothing,
    errors: [],
  },
  "server/idle": {
    summary:
      "Wait until every turn that this process runs has ended or parked. On a team server, this covers the turns that any worker node runs for this connection's machine.",
    params: Nothing,
    result: Nothing,
    errors: [],
  },
} as const satisfies MethodTable;
