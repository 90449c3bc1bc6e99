import type { Proposal } from "../../shared/protocol/proposal";
import { groupRows, type Row } from "../dashboard/list-view";
import { DisposableStore } from "../disposable-store";
import { iconOf, formatTime, WARNING } from "../tree-items";
import { inform, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t, translateMessage } from "../l10n";
import { projectFolder } from "../workspace";
import { previewProposal, serveProposalDocuments } from "./preview";

type ProposalRow = Row & Pick<Proposal, "proposalId" | "title" | "source">;

/** The project's pending proposals, which head the views of what they would change. */
export class ProposalList extends DisposableStore {
  private readonly changed = this.emitter();
  /** Fires when a proposal may have been filed, decided or undone, in any window. */
  readonly onDidChange = this.changed.event;

  readonly commands: Commands = {
    "tiller.previewProposal": previewProposal,
    "tiller.applyProposal": (row: ProposalRow) => this.decide("apply", row),
    "tiller.rejectProposal": (row: ProposalRow) => this.decide("reject", row),
    "tiller.openProposalSource": ({ source }: ProposalRow) => this.current.show(source.sessionId),
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.own(
      serveProposalDocuments(server),
      server.onDidConnect((client) => {
        const counts = new Map<string, number>();
        client.on("session/changed", ({ session: { sessionId, proposals } }) => {
          if (proposals !== counts.get(sessionId)) this.changed.fire();
          counts.set(sessionId, proposals);
        });
        client.on("session/deleted", () => this.changed.fire());
        this.changed.fire();
      }),
    );
  }

  async rowsOf(...kinds: Proposal["kind"][]): Promise<Row[]> {
    const { items } = await this.server.request("proposal/list", { cwd: projectFolder() });
    const rows = items.filter(({ kind }) => kinds.includes(kind)).map(rowOf);
    return groupRows("proposals", t("Proposals ({0})", rows.length), rows);
  }

  private async decide(verb: "apply" | "reject", { proposalId, title }: ProposalRow): Promise<void> {
    await this.server.request(`proposal/${verb}`, { proposalId }).finally(() => this.changed.fire());
    if (await inform(verb === "apply" ? t("Applied “{0}”", title) : t("Rejected “{0}”", title), t("Undo")))
      await this.server.request("proposal/undo", { proposalId });
  }
}

function rowOf(proposal: Proposal): ProposalRow {
  const { proposalId, kind, title, explanation, changes, problems, filedAt, source } = proposal;
  return {
    proposalId,
    title,
    source,
    id: proposalId,
    label: title,
    description: kind === "lesson" ? t("Lesson · {0}", formatTime(filedAt)) : formatTime(filedAt),
    tooltip: [title, explanation, ...changes.map(({ path }) => path), ...problems.map(translateMessage)]
      .filter(Boolean)
      .join("\n"),
    iconPath: iconOf(problems.length ? WARNING : { icon: kind === "lesson" ? "mortar-board" : "lightbulb" }),
    contextValue: "proposal",
    command: { command: "tiller.previewProposal", title: t("Preview"), arguments: [proposal] },
  };
}
