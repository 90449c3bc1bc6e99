import * as vscode from "vscode";
import { ReviewOutcome } from "../../shared/features/initiative/protocol";
import { InitiativeOptions } from "../../shared/features/initiative/settings";
import type { Need } from "../../shared/features/router/protocol";
import { revealHidden } from "../../shared/state/wording";
import type { ReaderPage } from "../chat/messages";
import type { Reader } from "../chat/reader";
import { formatTokens } from "../tree-items";
import { confirm, inform, type Commands } from "../notify";
import { previewProposal } from "../proposals/preview";
import type { Server } from "../server/server";
import { t } from "../l10n";
import { digestPage, messagePage, resultsPage, type InboxItem } from "./pages";
import type { ProjectInitiative } from "./project-initiative";
import { REVIEWS } from "./wording";

type ProposalArgument = { proposalId: string; title: string };
/** The argument of `tiller.reviewAction`. A row of Needs You passes no outcome, so the user is asked for one. */
type Review = Pick<Need, "project"> & Partial<Need> & { actionId: string; outcome?: ReviewOutcome };

export function initiativeCommands(server: Server, initiative: ProjectInitiative, reader: Reader): Commands {
  const showView = (): unknown => vscode.commands.executeCommand("tiller.initiative.focus");

  async function askForBudget(title: string): Promise<number | undefined> {
    const { dailyTokens, workTokens } = (await initiative.require()).options;
    const { data } = parseBudget(
      await vscode.window.showInputBox({
        title,
        value: dailyTokens.toLocaleString("en-US"),
        prompt: t(
          "The most tokens that Tiller may spend on its own initiative in a day. A worker, or a run of a case, starts only if {0} are left.",
          formatTokens(workTokens),
        ),
        validateInput: (text) =>
          parseBudget(text).success ? undefined : t("Give a whole number of tokens, from 1 to 10,000,000,000."),
      }),
    );
    return data;
  }

  async function read(page: ReaderPage, items: InboxItem[]): Promise<void> {
    reader.show(() => page);
    const [first] = items;
    if (first)
      await server.request("initiative/read", { cwd: first.project, shareIds: items.map(({ shareId }) => shareId) });
  }

  function showResults({ proposalId }: Pick<ProposalArgument, "proposalId">): void {
    reader.show(() => {
      const candidate = initiative.status?.candidates.find(({ id }) => id === proposalId);
      return candidate && resultsPage(candidate);
    }, initiative.onDidChange);
  }

  return {
    "tiller.showResults": showResults,
    "tiller.turnOffInitiative": () => initiative.configure({ enabled: false }),
    "tiller.muteInitiative": () => initiative.configure({ muted: true }),
    "tiller.unmuteInitiative": () => initiative.configure({ muted: false }),
    "tiller.readInFull": (page: ReaderPage) => reader.show(() => page),
    "tiller.readShare": (item: InboxItem) => read(messagePage(item), [item]),
    "tiller.markInboxRead": async () =>
      server.request("initiative/read", { cwd: (await initiative.require()).project }),
    "tiller.trialCandidate": ({ proposalId }: ProposalArgument) => server.request("evolution/trial", { proposalId }),
    "tiller.promoteCandidate": ({ proposalId }: ProposalArgument) =>
      server.request("evolution/promote", { proposalId }),
    "tiller.previewCandidate": async ({ proposalId }: ProposalArgument) =>
      previewProposal((await server.request("proposal/get", { proposalId })).proposal),

    async "tiller.turnOnInitiative"() {
      const dailyTokens = await askForBudget(t("Turn On Initiative"));
      if (dailyTokens) await initiative.configure({ enabled: true, dailyTokens }).then(showView);
    },

    async "tiller.setInitiativeBudget"() {
      const dailyTokens = await askForBudget(t("Initiative's Daily Budget"));
      if (dailyTokens) await initiative.configure({ dailyTokens });
    },

    async "tiller.readDigest"() {
      const items = (await initiative.require()).inbox.filter(({ level }) => level === "digest");
      if (items.length) await read(digestPage(items), items);
      else void inform(t("The digest is empty."));
    },

    async "tiller.reviewAction"(review: Review) {
      const outcome = review.outcome ?? (await pickOutcome(review));
      if (outcome)
        await server.request("initiative/review", { cwd: review.project, actionId: review.actionId, outcome });
    },

    async "tiller.evaluateProposal"({ proposalId }: ProposalArgument) {
      if (!initiative.isOn)
        throw new Error(t("An evaluation comes out of initiative's budget. Turn initiative on first."));
      await server.request("evolution/evaluate", { proposalId });
      showResults({ proposalId });
    },

    async "tiller.rollBackCandidate"({ proposalId, title }: ProposalArgument) {
      const detail = t("Sessions stop using it, its changes to files are undone, and its proposal is rejected.");
      if (await confirm(t("Roll back “{0}”?", title), detail, t("Roll Back")))
        await server.request("evolution/rollback", { proposalId });
    },
  };
}

/** Commas count only between thousands, so that "1,5" is not fifteen. */
function parseBudget(text = ""): { success: boolean; data?: number } {
  return InitiativeOptions.shape.dailyTokens.safeParse(Number(text.replace(/[, _](?=\d{3}(?!\d))/g, "")));
}

async function pickOutcome({ title = "", detail = "" }: Review): Promise<ReviewOutcome | undefined> {
  const choices = ReviewOutcome.options.map((outcome) => {
    return { outcome, label: REVIEWS[outcome].caption, description: REVIEWS[outcome].detail };
  });
  const asking = { title: t("What became of “{0}”?", revealHidden(title)), placeHolder: revealHidden(detail) };
  return (await vscode.window.showQuickPick(choices, asking))?.outcome;
}
