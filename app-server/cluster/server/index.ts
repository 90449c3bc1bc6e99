// A team's cluster. Each tenant's machine, and its hosted checkouts, are a space: a whole server with a store of its own.
// A connection is to one space, so no method can name another's sessions. Someone on a laptop loads none of this.

import { TillerError } from "../../../shared/protocol/errors";
import type { machineMethods } from "../../../shared/features/machines/protocol";
import type { Assemble } from "../../core/assembly";
import type { Handlers, Server, ServerOptions } from "../../core/server";
import type { Copied } from "../database/copy-store";

export async function joinTeam(assemble: Assemble, options: ServerOptions): Promise<Server> {
  return (await import("./node")).startNode(assemble, options);
}

export async function copyStore(file: string, url: string | undefined, space?: string): Promise<Copied> {
  return (await import("../database/copy-store")).copyStore(file, url, space);
}

function refuse(): never {
  throw new TillerError(
    "unavailable",
    "Machines belong to the tenants of a team's server. Connect to one with a tenant's token.",
  );
}

/** A tenant's connection answers these itself. */
export const withoutMachines: Pick<Handlers, keyof typeof machineMethods> = {
  "machine/list": refuse,
  "machine/pair": refuse,
  "machine/revoke": refuse,
};
