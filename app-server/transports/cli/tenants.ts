// `tiller tenant`. Whoever has the database's address is the operator.

import { TillerError } from "../../../shared/protocol/errors";
import { openPostgres } from "../../cluster/database/cluster";
import { Tenants, type Caps } from "../../cluster/database/tenants";

async function print(work: (tenants: Tenants) => Promise<unknown>): Promise<void> {
  const postgres = await openPostgres(process.env.TILLER_DATABASE_URL);
  console.log(JSON.stringify(await work(new Tenants(postgres.clusterDb)).finally(() => postgres.close())));
}

export function add(name: string, caps: Caps): Promise<void> {
  return print(async (tenants) => ({ name, caps: await tenants.put(name, caps) }));
}

export function list(): Promise<void> {
  return print(async (tenants) =>
    Promise.all(
      [...(await tenants.all())].map(async ([name, caps]) => ({ name, caps, tokens: await tenants.tokensOf(name) })),
    ),
  );
}

export function token(tenant: string, label: string): Promise<void> {
  return print(async (tenants) => {
    const { id, secret } = await tenants.issue(tenant, "user", label);
    return { id, token: secret };
  });
}

export function revoke(id: string): Promise<void> {
  return print(async (tenants) => {
    if (await tenants.revoke(id)) return { revoked: id };
    throw new TillerError("notFound", "No token has that id. tiller tenant list shows the ids.");
  });
}
