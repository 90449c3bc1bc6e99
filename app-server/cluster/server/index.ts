// A team's cluster. Each tenant's machine, and its hosted checkouts, are a space: a whole server with a store of its own.
// A connection is to one space, so no method can name another's sessions. Someone on a laptop loads none of this.

import type { machineMethods } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { CreateAppServer } from "../../core/app-server";
import type { Feature } from "../../core/feature";
import type { Server, ServerOptions } from "../../core/server";
import type { Copied } from "../database/copy-store";

export async function startClusterNode(createAppServer: CreateAppServer, options: ServerOptions): Promise<Server> {
  return (await import("./node")).startNode(createAppServer, options);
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

/** A tenant's connection overrides these methods (`scope.ts`). Any other connection is refused. */
export function machines(): Feature<keyof typeof machineMethods> {
  return {
    name: "machines",
    methods: {
      routes: ["machine/*"],
      table: async () => (await import("../../../shared/features/machines/protocol")).machineMethods,
      handlers: () => ({ "machine/list": refuse, "machine/pair": refuse, "machine/revoke": refuse }),
    },
  };
}
