// A user's own machine, which dials a team's server and lends it named folders.

import * as z from "zod";
import { Nothing, type MethodTable } from "../../protocol/spec";

/** Of what passes between a machine and a server. Both need the same. */
export const MACHINE_PROTOCOL = 2;
/** Where a machine connects, with its token or a pairing code as the bearer. */
export const MACHINE_PATH = "/machine";
export const MAX_MACHINE_FRAME_BYTES = 384 * 1024 * 1024;

/** Why a server closes a machine's connection. After these, trying again would not help. */
export const MACHINE_CLOSES = { revoked: 4401, replaced: 4409, version: 4426 } as const;

export const Name = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._-]{0,62}$/, "use up to 63 small letters, digits, dots, dashes and underscores");

const path = z.string().min(1).max(4096);

/** A machine's first frame. All later ones are relayed calls. */
export const MachineHello = z.object({
  protocol: z.number(),
  version: z.string().max(100),
  platform: z.string().max(100),
  folders: z.array(path).max(100).describe("Those that its owner has named."),
  home: path.describe("Tiller's own folder there, for worktrees and the user's memories."),
  commands: z.enum(["sandboxed", "unconfined", "off"]),
  isReadOnly: z.boolean(),
});
export type MachineHello = z.infer<typeof MachineHello>;

/** The server's first frame. `token` takes the place of a pairing code. */
export const MachineWelcome = z.object({ name: z.string(), tenant: z.string(), token: z.string().optional() });
export type MachineWelcome = z.infer<typeof MachineWelcome>;

export const Machine = MachineHello.omit({ protocol: true })
  .extend({ name: z.string(), isOnline: z.boolean() })
  .meta({ id: "Machine" });
export type Machine = z.infer<typeof Machine>;

export const machineMethods = {
  "machine/list": {
    summary: "On a team's server: your tenant's machines. Connect to `/machines/NAME` to work on one.",
    params: Nothing,
    result: z.object({
      items: z.array(Machine),
      tenant: z.string(),
      current: z.string().nullable().describe("The one that this connection works on."),
    }),
    errors: ["unavailable"],
  },
  "machine/pair": {
    summary: "A code for `tiller machine connect`, good once within ten minutes. It replaces a machine of that name.",
    params: z.strictObject({ name: Name }),
    result: z.object({ code: z.string() }),
    errors: ["unavailable", "limit"],
  },
  "machine/revoke": {
    summary: "Cut a machine off for good. Its sessions stay, and go on if one of that name is paired.",
    params: z.strictObject({ name: Name }),
    result: Nothing,
    errors: ["unavailable", "notFound"],
  },
} as const satisfies MethodTable;
