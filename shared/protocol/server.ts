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
    summary: "The handshake, shaped as in LSP so that an editor's LSP client can connect. Optional.",
    params: z.looseObject({}),
    result: z.object({
      capabilities: Nothing,
      protocolVersion: z.number(),
      serverInfo: z.object({ name: z.string(), version: z.string(), builtAt: z.number(), pid: z.number() }),
      settingsFile: z.string().describe("The user's settings.json, which need not exist. Empty for a tenant."),
    }),
    errors: [],
  },
  shutdown: {
    summary: "As in LSP. With the `exit` notification it closes this connection, and no turn of the daemon's.",
    params: Nothing,
    result: z.null(),
    errors: [],
  },
  "server/drain": {
    summary: "Finish the steps under way, then leave. The next daemon carries the turns on.",
    params: Nothing,
    result: Nothing,
    errors: [],
  },
  "server/idle": {
    summary:
      "Returns when every turn that this process runs has ended or parked. In a cluster: that any worker runs for this connection's machine.",
    params: Nothing,
    result: Nothing,
    errors: [],
  },
} as const satisfies MethodTable;
