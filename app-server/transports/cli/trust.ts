import { resolve } from "node:path";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";

export async function trust(startServer: StartServer, folder: string, { revoke }: { revoke?: boolean }): Promise<void> {
  const cwd = resolve(folder);
  await withClient(startServer, {}, ({ client }) => client.request("folder/trust", { cwd, trusted: !revoke }));
  console.log(`The allow rules, hooks and MCP servers of ${cwd} ${revoke ? "no longer" : "now"} take effect.`);
}
