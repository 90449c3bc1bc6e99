import * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { deleteJob, pullJob, sendJob } from "../../shared/client/remote-job";
import { isKind } from "../../shared/protocol/errors";
import { firstOf } from "../../shared/state/wording";
import type { Reader } from "../chat/reader";
import { confirm, inform, withProgress, type Commands } from "../notify";
import type { Server } from "../server/server";
import { t } from "../l10n";
import { requireFolder } from "../workspace";
import { jobApprovalCommands } from "./job-approvals";
import { titleOf, type Job, type JobList } from "./job-list";
import type { TeamServer } from "./team-server";

export function jobCommands(teamServer: TeamServer, local: Server, jobs: JobList, reader: Reader): Commands {
  const clients = (): Promise<[local: Client, remote: Client]> =>
    Promise.all([local.client(), teamServer.requireConnection().client()]);

  async function send(cwd: string, text: string, check: string): Promise<void> {
    const options = { title: t("Sending the project…"), location: vscode.ProgressLocation.Notification };
    const { withheld } = await vscode.window.withProgress(options, async (progress) => {
      let reported = 0;
      function onProgress(sent: number, total: number): void {
        progress.report({ increment: (100 * (sent - reported)) / total });
        reported = sent;
      }
      return sendJob(...(await clients()), { cwd, text, onProgress, goal: check ? { check } : undefined });
    });
    jobs.loadSoon();
    await vscode.commands.executeCommand("tiller.jobs.focus", { preserveFocus: true });
    if (withheld.length) void inform(t("The job was sent without: {0}", firstOf(withheld).join(", ")));
  }

  async function pull(job: Job, anew = false): Promise<void> {
    const request = { cwd: requireFolder(), jobId: job.jobId, anew };
    try {
      const { sessionId } = await withProgress(t("Pulling the job's changes…"), pullJob(...(await clients()), request));
      await (sessionId ? review(sessionId) : inform(t("The job has changed no file.")));
    } catch (error) {
      if (anew || !isKind(error, "conflict")) throw error;
      if (await confirm(t("Nothing was pulled."), error.message, t("Pull into a New Review"))) await pull(job, true);
    }
  }

  /** The review is a session on the user's own daemon, so the chat has to switch away from its machine. */
  async function review(sessionId: string): Promise<void> {
    const { machine } = teamServer;
    await teamServer.workOn(undefined);
    await vscode.commands.executeCommand("tiller.reviewSession", { sessionId });
    if (!machine) return;
    const note = t("The review is on this computer, so the chat has left {0}. Sessions there go on.", machine);
    if (await inform(note, t("Back to {0}", machine))) await teamServer.workOn(machine);
  }

  return {
    ...jobApprovalCommands(teamServer, reader),
    "tiller.pullJob": (job: Job) => pull(job),
    "tiller.stopJob": ({ jobId }: Job) => teamServer.requireConnection().request("turn/cancel", { sessionId: jobId }),

    async "tiller.runOnServer"() {
      const cwd = requireFolder();
      if (!vscode.workspace.isTrusted) throw new Error(t("A job cannot be sent from a window in Restricted Mode."));
      if (!teamServer.connection) await vscode.commands.executeCommand("tiller.connectToServer");
      if (!teamServer.address) return;
      const box = { title: t("Run on {0}", teamServer.address), ignoreFocusOut: true };
      const text = await vscode.window.showInputBox({
        ...box,
        prompt: t("What shall the job do? It gets a copy of this project as it is saved now."),
        validateInput: (typed) => (typed.trim() ? undefined : t("It cannot be empty.")),
      });
      if (!text) return;
      const check = await vscode.window.showInputBox({
        ...box,
        prompt: t("A command that must pass before the job ends. Leave it empty for none."),
        placeHolder: "npm test",
      });
      if (check !== undefined) await send(cwd, text, check.trim());
    },

    async "tiller.readJob"(job: Job) {
      const { markdown } = await teamServer.requireConnection().request("session/export", { sessionId: job.jobId });
      const buttons = [{ label: t("Pull into Review"), command: "tiller.pullJob", argument: job }];
      reader.show(() => ({
        title: titleOf(job),
        sections: [...(job.changedFiles ? [{ buttons }] : []), { markdown }],
      }));
    },

    async "tiller.deleteJob"(job: Job) {
      const detail = t("Any changes that you have not pulled are deleted too.");
      if (await confirm(t("Delete the job “{0}” from the server?", titleOf(job)), detail, t("Delete")))
        await deleteJob(...(await clients()), { cwd: requireFolder(), jobId: job.jobId }).finally(jobs.loadSoon);
    },
  };
}
