// The cluster's entry points. Each of a tenant's machines is a space, and so is its hosted folder. A space is a whole
// server with a store of its own, and a connection belongs to one space, so no method can name another's sessions. The
// rest of `cluster/` is loaded on first use, so a laptop never pays for it.

import type { machineMethods } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { CreateAppServer } from "../../core/app-server";
import type { Feature } from "../../core/feature";
import type { Server, ServerOptions } from "../../core/server";
import type { CopyResult } from "../database/copy-store";

export async function startClusterNode(createAppServer: CreateAppServer, options: ServerOptions): Promise<Server> {
  return (await import("./node")).startNode(createAppServer, options);
}

export async function copyStore(file: string, url: string | undefined, space?: string): Promise<CopyResult> {
  return (await import("../database/copy-store")).copyStore(file, url, space);
}

function refuse(): never {
  throw new TillerError(
    "unavailable",
    "Machines belong to the tenants of a team server. Connect to one with a tenant's token.",
  );
}

/** A tenant's connection overrides these methods (`overrides.ts`). Any other connection is refused. */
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
