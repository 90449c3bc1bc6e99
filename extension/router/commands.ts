import * as vscode from "vscode";
import type { Commands } from "../notify";
import type { Server } from "../server/server";
import { projectFolder } from "../workspace";

/** Opens the Router's and the Watchdog's conversations, which the server creates on demand. */
export function routerCommands(server: Server): Commands {
  const show = (session: { sessionId: string }): unknown =>
    vscode.commands.executeCommand("tiller.openSession", session);

  return {
    "tiller.openRouter": async () => show(await server.request("router/open", { cwd: projectFolder() })),
    "tiller.askWatchdog": async () => show(await server.request("watchdog/open", {})),
  };
}
