import * as vscode from "vscode";
import type { Approval } from "../../shared/protocol/approval";
import type { Question } from "../../shared/protocol/question";
import { revealHidden } from "../../shared/state/wording";
import type { Button, ReaderPage } from "../chat/messages";
import type { Reader } from "../chat/reader";
import { t, translateMessage } from "../l10n";
import type { Commands } from "../notify";
import { requestOf } from "./job-list";
import type { TeamServer } from "./team-server";

interface Decision {
  approval: Approval;
  decision: "allow" | "deny";
}

/** A job's approval is a page of the reader, which shows the whole command, diff or plan. */
export function jobApprovalCommands(teamServer: TeamServer, reader: Reader): Commands {
  return {
    "tiller.openJobApproval": (approval: Approval) => reader.show(() => pageOf(approval)),

    async "tiller.answerJob"({ approval: { approvalId, questions }, decision }: Decision) {
      const answers = decision === "allow" && questions ? await askAll(questions) : undefined;
      if (answers === null) return;
      await teamServer.requireConnection().request("approval/resolve", { approvalId, decision, answers });
      reader.close();
    },
  };
}

function pageOf(approval: Approval): ReaderPage {
  const { access, subject, folder, reason, diff, plan, questions = [] } = approval;
  const exact = access === "execute" || access === "fetch" ? subject : (diff?.lines.join("\n") ?? approval.arguments);
  const button = (label: string, decision: Decision["decision"]): Button => ({
    label,
    command: "tiller.answerJob",
    argument: { approval, decision },
  });
  const accept = plan ? t("Accept") : t("Allow once");
  const allow = questions.length ? t("Answer…") : accept;
  return {
    title: t("A remote job asks"),
    sections: [
      { text: requestOf(approval), markdown: plan ?? (exact && fenced(revealHidden(exact), diff ? "diff" : "")) },
      ...(folder ? [{ text: t("In the folder {0}", revealHidden(folder)) }] : []),
      ...questions.map(({ question, options = [] }) => ({ heading: question, text: options.map(describe).join("\n") })),
      { text: translateMessage(reason), buttons: [button(allow, "allow"), button(t("Deny"), "deny")] },
    ],
  };
}

function describe({ label, description }: { label: string; description?: string }): string {
  return description ? `${label}: ${description}` : label;
}

/** The fence is longer than any run of backticks in the text, so the text cannot end the block. */
function fenced(text: string, language: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** Returns null if the user cancels. */
async function askAll(questions: Question[]): Promise<string[] | null> {
  const answers: string[] = [];
  for (const { question, options = [] } of questions) {
    const placeHolder = options.map(({ label }) => label).join(", ");
    const answer = await vscode.window.showInputBox({ title: question, placeHolder, ignoreFocusOut: true });
    if (answer === undefined) return null;
    answers.push(answer);
  }
  return answers;
}
