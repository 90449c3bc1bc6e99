import { isKind } from "../../../shared/protocol/errors";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";

interface DoctorOptions {
  offline?: boolean;
  model?: string;
  thorough?: boolean;
}

export async function doctor(startServer: StartServer, { offline, model, thorough }: DoctorOptions): Promise<number> {
  if (thorough) console.error("This takes about a minute and 15,000 tokens, which cost a few cents on most models.\n");
  const { checks, report } = await withClient(startServer, {}, ({ client }) =>
    client.request("server/doctor", { cwd: process.cwd(), testModel: !offline, model, thorough }),
  ).catch((error: unknown) => {
    if (!isKind(error, "storeDamaged")) throw error;
    return { checks: [{ name: "store", status: "error", detail: error.message }], report: undefined };
  });
  // People paste all that is printed, and the checks themselves name private paths.
  if (report) console.log(report);
  else for (const { name, status, detail } of checks) console.log(`${status.padEnd(8)}${name.padEnd(10)}${detail}`);
  return Number(checks.some(({ status }) => status === "error"));
}
