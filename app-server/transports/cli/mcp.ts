import { revealHidden } from "../../../shared/state/wording";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";
import { note } from "./print";

const cwd = process.cwd();

/** Starts each server first, because the status of a server that has not been started says little. */
export function list(startServer: StartServer): Promise<number> {
  return withClient(startServer, {}, async ({ client }) => {
    for (const warning of (await client.request("session/defaults", { cwd })).warnings) note(`tiller: ${warning}`);
    const declared = await client.request("mcp/list", { cwd });
    await Promise.all(declared.items.map(({ name }) => client.request("mcp/restart", { cwd, name })));
    const { items } = await client.request("mcp/list", { cwd });
    for (const { name, status, tools, problem } of items)
      console.log(revealHidden(`${name}: ${status}, ${tools.length} tools. ${problem ?? ""}`.trim()));
    if (!items.length) console.log("No MCP server is set up for this folder.");
    return Number(items.some(({ status }) => status !== "connected" && status !== "disabled"));
  });
}

export function logIn(startServer: StartServer, name: string): Promise<number> {
  return withClient(startServer, {}, async ({ client }) => {
    const statusOf = async (): Promise<string | undefined> =>
      (await client.request("mcp/list", { cwd })).items.find((item) => item.name === name)?.status;
    await statusOf(); // `mcp/list` also subscribes this client to `mcp/changed`.
    const settled = new Promise<string | undefined>((resolve, reject) => {
      client.on("mcp/changed", () => {
        statusOf().then((status) => {
          if (status !== "connecting") resolve(status);
        }, reject);
      });
    });
    console.log(`Open this address to sign in:\n${(await client.request("mcp/login", { cwd, name })).url}`);
    const status = await settled;
    console.log(`${name}: ${status}`);
    return Number(status !== "connected");
  });
}
