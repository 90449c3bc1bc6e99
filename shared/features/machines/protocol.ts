// A machine is a user's own computer, which connects to a team server and shares chosen folders with it.

import * as z from "zod";
import { Nothing, type MethodTable } from "../../protocol/spec";

/** The version of the protocol between a machine and a server. Both sides must have the same version. */
export const MACHINE_PROTOCOL = 2;
/** Where a machine connects, with its token or a pairing code as the bearer. */
export const MACHINE_PATH = "/machine";
export const MAX_MACHINE_FRAME_BYTES = 384 * 1024 * 1024;

/** The WebSocket close codes after which a machine should not reconnect. */
export const MACHINE_CLOSES = { revoked: 4401, replaced: 4409, version: 4426 } as const;

export const Name = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._-]{0,62}$/, "use up to 63 lower-case letters, digits, dots, dashes and underscores");

const path = z.string().min(1).max(4096);

/** A machine's first frame. All later ones are relayed calls. */
export const MachineHello = z.object({
  protocol: z.number(),
  version: z.string().max(100),
  platform: z.string().max(100),
  folders: z.array(path).max(100).describe("The folders that the machine's owner shares."),
  home: path.describe("Tiller's own folder on the machine, which holds worktrees and the user's memories."),
  commands: z.enum(["sandboxed", "unconfined", "off"]),
  isReadOnly: z.boolean(),
});
export type MachineHello = z.infer<typeof MachineHello>;

/** The server's first frame. If the machine sent a pairing code, `token` is what it must send from now on. */
export const MachineWelcome = z.object({ name: z.string(), tenant: z.string(), token: z.string().optional() });
export type MachineWelcome = z.infer<typeof MachineWelcome>;

export const Machine = MachineHello.omit({ protocol: true })
  .extend({ name: z.string(), isOnline: z.boolean() })
  .meta({ id: "Machine" });
export type Machine = z.infer<typeof Machine>;

export const machineMethods = {
  "machine/list": {
    summary: "List your tenant's machines on a team server. To work on one, connect to `/machines/NAME`.",
    params: Nothing,
    result: z.object({
      items: z.array(Machine),
      tenant: z.string(),
      current: z.string().nullable().describe("The machine that this connection works on."),
    }),
    errors: ["unavailable"],
  },
  "machine/pair": {
    summary:
      "Create a pairing code for `tiller machine connect`, which is valid once, for ten minutes. The new machine replaces any of the same name.",
    params: z.strictObject({ name: Name }),
    result: z.object({ code: z.string() }),
    errors: ["unavailable", "limit"],
  },
  "machine/revoke": {
    summary:
      "Permanently revoke a machine's access. Its sessions are kept, and continue if a machine of the same name is paired.",
    params: z.strictObject({ name: Name }),
    result: Nothing,
    errors: ["unavailable", "notFound"],
  },
} as const satisfies MethodTable;
