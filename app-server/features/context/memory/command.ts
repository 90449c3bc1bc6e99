import { isKind } from "../../../../shared/protocol/errors";
import type { Proposal, ProposalStatus } from "../../../../shared/protocol/proposal";
import { foldersOf } from "../../../../shared/state/session";
import { asMarkdownText, firstOf } from "../../../../shared/state/wording";
import type { Step } from "../../../core/agent/step";
import { resolveProposal } from "../../../core/proposals/methods";
import { displayPath } from "../../../platform/environment/paths";
import type { MemoryLibraries } from "./libraries";

const USAGE =
  "`/memory` lists the memories, `/memory proposals` what waits, and `/memory apply ID`, `reject ID` and `undo ID` decide.";
const DECISIONS = new Map<string, ProposalStatus>([
  ["apply", "applied"],
  ["reject", "rejected"],
  ["undo", "pending"],
]);
const MAX_LISTED = 50;

export async function runCommand(libraries: MemoryLibraries, { services, state }: Step, args: string): Promise<string> {
  const [verb = "", id] = args.toLowerCase().split(/\s+/);
  const status = DECISIONS.get(verb);
  if (status && id) {
    return resolveProposal(services, id, status).then(
      (proposal) => `${asMarkdownText(proposal.title)}\n\nIt is now ${status}.`,
      (error: unknown) =>
        isKind(error, "notFound", "conflict", "alreadyResolved")
          ? asMarkdownText(error.message)
          : Promise.reject(error as Error),
    );
  }
  if (verb === "proposals") {
    const pending = await services.store.proposals.find({ statuses: ["pending"], project: state.project });
    return pending.map(({ proposal }) => describe(proposal, state.cwd)).join("\n\n") || "No proposal is waiting.";
  }
  if (verb) return USAGE;
  const library = await libraries.of(foldersOf(state), state.agent);
  const lines = (library?.all ?? []).map(({ name, title }) => asMarkdownText(`${name}: ${title}`));
  const listed = firstOf(lines, MAX_LISTED)
    .map((line) => `- ${line}`)
    .join("\n");
  return [listed || "There are no memories yet.", ...(library?.problems ?? []).map(asMarkdownText), USAGE].join("\n\n");
}

function describe({ proposalId, explanation, changes, source }: Proposal, cwd: string): string {
  const targets = changes.map(
    ({ path, after }) => `- ${asMarkdownText(`${displayPath(cwd, path)}: ${after ?? "(deleted)"}`)}`,
  );
  return [
    `\`${proposalId}\`, from session ${asMarkdownText(source.sessionId)}. ${asMarkdownText(explanation)}`,
    ...targets,
  ].join("\n");
}
