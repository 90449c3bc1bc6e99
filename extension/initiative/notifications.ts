import { basename } from "node:path";
import * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import type { Share } from "../../shared/features/initiative/protocol";
import { ROUTER_ID } from "../../shared/features/router/ids";
import { revealHidden } from "../../shared/state/wording";
import { inform, shortened } from "../notify";
import type { Server } from "../server/server";
import { t } from "../l10n";
import { plainTextOf } from "./plain-text";
import type { ProjectInitiative } from "./project-initiative";

const RECENT_EVENTS = 20;

/** Shows initiative's messages of the level `notification`, in their project's window and in the focused window. */
export function notifyOfShares(server: Server, initiative: ProjectInitiative): vscode.Disposable {
  const since = Date.now();
  const seen = new Set<string>();

  async function check(client: Client): Promise<void> {
    const { events } = await client.request("session/events", { sessionId: ROUTER_ID, limit: RECENT_EVENTS });
    for (const event of events) {
      if (event.type !== "initiative.shared" || event.at < since || seen.has(event.id)) continue;
      seen.add(event.id);
      const isForHere = event.share.project === initiative.status?.project || vscode.window.state.focused;
      if (event.share.level === "notification" && isForHere) void announce(event.share);
    }
  }
  // Errors are ignored, because the Router's session does not exist until its first message.
  return server.onDidConnect((client) =>
    client.on("initiative/changed", () => void check(client).catch(() => undefined)),
  );
}

async function announce({ project, shareId: suggestionId, text, isQuestion }: Share): Promise<void> {
  const command = isQuestion ? "tiller.answerSuggestion" : "tiller.openSuggestion";
  if (
    await inform(
      shortened(revealHidden(`${basename(project)}: ${plainTextOf(text)}`)),
      isQuestion ? t("Answer") : t("Show"),
    )
  )
    await vscode.commands.executeCommand(command, { project, suggestionId });
}
