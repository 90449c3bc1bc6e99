import * as vscode from "vscode";
import type { Need } from "../../shared/features/router/protocol";
import { isKind } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { plainTextOf } from "../initiative/plain-text";
import { confirm, type Commands } from "../notify";
import { previewProposal } from "../proposals/preview";
import type { Server } from "../server/server";
import { showTrigger } from "../triggers/documents";
import { t, translateMessage } from "../l10n";

const THROTTLE_MS = 200;

/** The detail of these kinds is a model's own text. */
const WRITTEN_BY_MODELS: Need["kind"][] = ["question", "review", "proposal"];

function forDisplay(need: Need): Need {
  const { kind, title, detail, sessionId } = need;
  if (kind === "suggestion") return { ...need, title: plainTextOf(title), detail: plainTextOf(detail) };
  if (WRITTEN_BY_MODELS.includes(kind)) return need;
  const hasServersTitle = kind === "check" || (kind === "spend" && !sessionId);
  return { ...need, title: hasServersTitle ? translateMessage(title) : title, detail: translateMessage(detail) };
}

/** What waits for the user in all projects, which each chat shows as Needs You. */
export class NeedList extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;
  private readonly loadSoon = this.throttled(THROTTLE_MS, () => void this.load());
  items: Need[] = [];

  readonly commands: Commands = {
    "tiller.openNeed": (need: Need) => this.open(need),
    "tiller.resumeSpending": (need: Need) => this.resume(need),
    "tiller.dismissNeed": (need: Need) => this.dismiss(need),
  };

  constructor(private readonly server: Server) {
    super();
    this.own(
      server.onDidConnect((client) => {
        client.on("session/changed", ({ session }) => {
          if (session.kind !== "subagent") this.loadSoon();
        });
        client.on("session/deleted", this.loadSoon);
        client.on("trigger/changed", this.loadSoon);
        client.on("initiative/changed", this.loadSoon);
        return this.load();
      }),
    );
  }

  /** A failure means that the server has gone, and the next connection loads again. */
  private async load(): Promise<void> {
    if (!this.server.isConnected) return;
    const isLatest = this.beginLoad();
    const listed = await this.server.request("need/list", {}).catch(() => undefined);
    if (!listed || !isLatest()) return;
    this.items = listed.items.map(forDisplay);
    this.changed.fire();
  }

  private async open(need: Need): Promise<void> {
    const { kind, sessionId, proposalId, triggerId } = need;
    if (kind === "action") return vscode.commands.executeCommand("tiller.reviewAction", need);
    if (kind === "suggestion") return vscode.commands.executeCommand("tiller.openSuggestion", need);
    if (kind === "check") return vscode.commands.executeCommand("tiller.openBoard");
    if (kind === "trigger" && triggerId) return showTrigger(triggerId);
    if (kind === "spend" && !sessionId) {
      if (await confirm(need.title, need.detail, t("Resume"))) await this.resume(need);
      return;
    }
    const isDiff = kind === "review" || kind === "offer";
    // A proposal's session has its card, with Apply and Reject.
    if (sessionId)
      await vscode.commands.executeCommand(isDiff ? "tiller.reviewSession" : "tiller.openSession", { sessionId });
    if (proposalId) await previewProposal((await this.server.request("proposal/get", { proposalId })).proposal);
  }

  private async resume({ sessionId }: Need): Promise<void> {
    try {
      await this.server.request("spend/resume", { sessionId });
    } catch (error) {
      // The second click of a double click finds that the work has already resumed.
      if (!isKind(error, "alreadyResolved")) throw error;
    }
    await this.load();
  }

  private async dismiss({ needId, kind, title }: Need): Promise<void> {
    if (
      kind === "offer" &&
      !(await confirm(t("Dismiss “{0}”?", title), t("The fix and its worktree are removed."), t("Dismiss")))
    )
      return;
    await this.server.request("need/dismiss", { needId }).finally(() => this.load());
  }
}
