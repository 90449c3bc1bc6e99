import { isKind } from "../../../shared/protocol/errors";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";

export async function doctor(startServer: StartServer, { offline }: { offline?: boolean }): Promise<number> {
  const { checks } = await withClient(startServer, {}, ({ client }) =>
    client.request("server/doctor", { cwd: process.cwd(), testModel: !offline }),
  ).catch((error: unknown) => {
    if (!isKind(error, "storeDamaged")) throw error;
    return { checks: [{ name: "store", status: "error", detail: error.message }] };
  });
  for (const { name, status, detail } of checks) console.log(`${status.padEnd(8)}${name.padEnd(10)}${detail}`);
  return Number(checks.some(({ status }) => status === "error"));
}
