import type { Branch } from "../../../../shared/features/tree/protocol";
import { isKind } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import { asMarkdownText, depthsOf, nameOfBranch } from "../../../../shared/state/wording";
import type { CommandOutcome } from "../../../core/agent/step";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { branchesOf, summariseBranches } from "./branches";
import { copySession, stableMessages } from "./fork";

const SHOWN_MESSAGES = 20;
const USAGE =
  "Use `/session tree`, `/session fork [N]`, `/session clone [N]`, `/session label NAME` or `/session summarise`.";

export async function runSessionCommand(
  services: Services,
  createWorktree: CreateWorktree,
  { sessionId }: SessionState,
  args: string,
): Promise<CommandOutcome> {
  const [, typed = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args) ?? [];
  const verb = typed.toLowerCase() || "tree";
  if (verb === "fork" || verb === "clone") {
    try {
      const { sessionId: opens } = await copySession(services, createWorktree, verb, {
        sessionId,
        messageId: rest || undefined,
      });
      return { text: `${verb === "fork" ? "Forked" : "Cloned"} as the session \`${opens}\`.`, opens };
    } catch (error) {
      if (isKind(error, "notFound")) return asMarkdownText(error.message);
      throw error;
    }
  }
  if (verb === "label" && rest && rest.length <= 200) {
    await services.log.append(sessionId, () => [{ type: "session.updated", changes: { label: rest } }]);
    return `This branch is now labelled ${asMarkdownText(rest)}.`;
  }
  if (/^summari[sz]e$/.test(verb)) return listOf(await summariseBranches(services, sessionId));
  if (verb !== "tree") return USAGE;

  const messages = (await stableMessages(services, sessionId)).slice(-SHOWN_MESSAGES);
  const lines = messages.map(
    ({ messageId, role, text }) => `- \`${messageId}\` ${role === "user" ? "You" : "Tiller"}: ${asMarkdownText(text)}`,
  );
  const hint = lines.length ? ["To fork from a message, send `/session fork N`:", lines.join("\n")] : [];
  return [listOf(await branchesOf(services, sessionId)), ...hint].join("\n\n");
}

function listOf(branches: Branch[]): string {
  const depths = depthsOf(branches);
  const lines = branches.map((branch, index) => {
    const name = asMarkdownText(nameOfBranch(branch));
    const note = branch.isActive ? " (this one)" : `: ${asMarkdownText(branch.summary ?? branch.latest)}`;
    return `${"  ".repeat(depths[index] ?? 0)}- **${name}**${note}`;
  });
  return lines.join("\n");
}
