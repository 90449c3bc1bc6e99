// Reading a suggestion, and accepting, answering or dismissing it.

import * as vscode from "vscode";
import type { InitiativeStatus, Suggestion } from "../../shared/features/initiative/protocol";
import type { Params } from "../../shared/protocol/methods";
import { revealHidden } from "../../shared/state/wording";
import type { ReaderPage } from "../chat/messages";
import type { Reader } from "../chat/reader";
import { askUntilSaved } from "../dashboard/ask-until-saved";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { inform, shortened, type Commands } from "../notify";
import type { Server } from "../server/server";
import { formatTime } from "../tree-items";
import { plainTextOf } from "./plain-text";
import { describeWait } from "./wording";

/** A suggestion may be of any project, because Needs You and the Router's conversation show those of all. */
export interface SuggestionRef {
  project: string;
  suggestionId: string;
}

type Response = Pick<Params<"initiative/respond">, "response" | "text">;

export class Suggestions extends DisposableStore {
  private readonly changed = this.emitter();
  /** The status of the project whose suggestion was opened last. */
  private shown: InitiativeStatus | undefined;

  readonly commands: Commands = {
    "tiller.openSuggestion": (ref: SuggestionRef) => this.open(ref),
    "tiller.acceptSuggestion": (ref: SuggestionRef) => this.accept(ref),
    "tiller.answerSuggestion": (ref: SuggestionRef) => this.answer(ref),
    "tiller.dismissSuggestion": (ref: SuggestionRef) => this.respond(ref, { response: "dismiss" }),
  };

  constructor(
    private readonly server: Server,
    private readonly reader: Reader,
  ) {
    super();
    // A failure means that the server or the folder has gone, and the page then stays as it is.
    const reload = (): void => void (this.shown && this.load(this.shown.project).catch(() => undefined));
    this.own(server.onDidConnect((client) => client.on("initiative/changed", reload)));
  }

  private async load(cwd: string): Promise<void> {
    const isLatest = this.beginLoad();
    const status = await this.server.request("initiative/get", { cwd, watch: true });
    if (!isLatest()) return;
    this.shown = status;
    this.changed.fire();
  }

  private async open({ project, suggestionId }: SuggestionRef): Promise<void> {
    this.beginLoad();
    this.shown = await this.server.request("initiative/get", { cwd: project, watch: true });
    if (!pageOf(this.shown, suggestionId)) throw new Error(t("That suggestion is no longer open."));
    this.reader.show(() => this.shown && pageOf(this.shown, suggestionId), this.changed.event);
    await this.server.request("initiative/read", { cwd: project, shareIds: [suggestionId] });
  }

  private async accept(ref: SuggestionRef): Promise<void> {
    const { title, response } = await this.respond(ref, { response: "accept" });
    void inform(t("A worker has started on “{0}”.", plainTextOf(title)), t("Open the Worker")).then(
      (pressed) => pressed && vscode.commands.executeCommand("tiller.openSession", { sessionId: response?.workerId }),
    );
  }

  private async answer(ref: SuggestionRef): Promise<void> {
    const { suggestions } = await this.server.request("initiative/get", { cwd: ref.project });
    const asked = suggestions.find(({ id }) => id === ref.suggestionId)?.text ?? "";
    const options = { title: t("Answer Tiller"), prompt: shortened(revealHidden(plainTextOf(asked))) };
    await askUntilSaved(options, (text) => this.respond(ref, { response: "answer", text }));
  }

  private async respond({ project: cwd, suggestionId }: SuggestionRef, response: Response): Promise<Suggestion> {
    return (await this.server.request("initiative/respond", { cwd, suggestionId, ...response })).suggestion;
  }
}

function pageOf({ project, suggestions, actions }: InitiativeStatus, suggestionId: string): ReaderPage | undefined {
  const suggestion = suggestions.find(({ id }) => id === suggestionId);
  if (!suggestion) return undefined;
  const { kind, title, text, reason, at } = suggestion;
  const wait = describeWait(actions.find(({ id }) => id === suggestionId));
  return {
    title: kind === "ask" ? t("Tiller asks") : plainTextOf(title),
    sections: [
      { aside: `${project} · ${formatTime(at)}`, ...(kind === "work" ? { text } : { markdown: text }) },
      ...(reason ? [{ heading: t("Why"), text: reason }] : []),
      ...(wait ? [{ heading: t("Queued"), text: wait }] : []),
      responseSection(suggestion, { project, suggestionId }),
    ],
  };
}

function responseSection({ kind, response }: Suggestion, argument: SuggestionRef): ReaderPage["sections"][number] {
  if (response?.kind === "dismiss") return { heading: t("You dismissed it") };
  if (response?.kind === "answer") return { heading: t("You answered"), text: response.text };
  if (response) {
    const open = { label: t("Open the Worker"), command: "tiller.openSession" };
    return { heading: t("You accepted it"), buttons: [{ ...open, argument: { sessionId: response.workerId } }] };
  }
  const accept = { label: t("Accept"), command: "tiller.acceptSuggestion", argument };
  const answer = { label: t("Answer…"), command: "tiller.answerSuggestion", argument };
  const dismiss = { label: t("Dismiss"), command: "tiller.dismissSuggestion", argument };
  return {
    text: t("Accept starts a worker on it now. An answer goes into Tiller's next decision."),
    buttons: kind === "ask" ? [answer, accept, dismiss] : [accept, answer, dismiss],
  };
}
