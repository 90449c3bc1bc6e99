import * as vscode from "vscode";
import { listJobs, type ListedJob } from "../../shared/client/remote-job";
import type { Approval } from "../../shared/protocol/approval";
import { isKind, messageOf } from "../../shared/protocol/errors";
import { describeRequest, revealHidden, startOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { iconOf, noteItem, formatTime, WARNING, WORK_STATUSES, type StatusStyle } from "../tree-items";
import { inform, shortened } from "../notify";
import type { Server } from "../server/server";
import { t, tCount, translateMessage } from "../l10n";
import { projectFolder } from "../workspace";
import type { TeamServer } from "./team-server";

export type Job = ListedJob & { approvals: Approval[] };

const STATUSES: Record<Job["status"], StatusStyle> = {
  ...WORK_STATUSES,
  uploading: { caption: t("Not fully sent"), icon: "cloud-upload" },
};
const THROTTLE_MS = 200;

/** This project's jobs on the team's server, each with the approvals that it waits for. */
export class JobList extends DisposableStore {
  readonly loadSoon = this.throttled(THROTTLE_MS, () => void this.load());
  private readonly changed = this.emitter();
  private readonly view: vscode.TreeView<Job | Approval>;
  private jobs: Job[] = [];
  private connection: Server | undefined;

  constructor(
    private readonly teamServer: TeamServer,
    private readonly local: Server,
  ) {
    super();
    this.view = vscode.window.createTreeView<Job | Approval>("tiller.jobs", {
      treeDataProvider: {
        onDidChangeTreeData: this.changed.event,
        getChildren: (row) => {
          if (!row) return this.jobs;
          return "jobId" in row ? row.approvals : [];
        },
        getTreeItem: (row) =>
          "jobId" in row
            ? itemOf(row)
            : noteItem(startOf(requestOf(row)), STATUSES.waiting, "tiller.openJobApproval", row),
      },
    });
    this.own(
      this.view,
      teamServer.onDidChange(() => this.followConnection()),
    );
    this.followConnection();
  }

  private followConnection(): void {
    const { connection } = this.teamServer;
    if (connection?.status.kind === "down") this.view.message = connection.status.reason;
    if (connection === this.connection) return;
    this.connection = connection;
    this.beginLoad();
    this.show([]);
    // A view with a message shows no welcome text, which would suggest that there are no jobs.
    if (connection) this.view.message = connection.status.kind === "down" ? connection.status.reason : t("Loading…");
    connection?.onDidConnect((client) => {
      client.on("session/changed", this.loadSoon);
      client.on("session/deleted", this.loadSoon);
      void client.request("session/watch", {}).then(this.loadSoon, this.loadSoon);
    });
  }

  private async load(): Promise<void> {
    const { connection } = this;
    const cwd = projectFolder();
    const isLatest = this.beginLoad();
    if (connection?.status.kind !== "connected") return;
    if (!cwd) return this.show([]);
    async function withApprovals(server: Server, job: ListedJob): Promise<Job> {
      if (job.status !== "waiting") return { ...job, approvals: [] };
      return { ...job, approvals: (await server.request("session/get", { sessionId: job.jobId })).state.approvals };
    }
    try {
      const listed = await listJobs(await this.local.client(), await connection.client(), { cwd });
      const jobs = await Promise.all(listed.map((job) => withApprovals(connection, job)));
      if (isLatest()) this.show(jobs);
    } catch (error) {
      if (isLatest())
        this.view.message = isKind(error, "notGitRepository") ? undefined : translateMessage(messageOf(error));
    }
  }

  private show(jobs: Job[]): void {
    const before = new Map(this.jobs.map((job) => [job.jobId, job]));
    for (const job of jobs) void announce(job, before.get(job.jobId));
    this.jobs = jobs;
    this.view.message = undefined;
    this.changed.fire();
  }
}

export function requestOf(approval: Approval): string {
  return describeRequest(approval, t("The job"));
}

/** The notification has no "Allow" button, because only the approval's page shows the whole command or diff. */
async function announce(job: Job, before: Job | undefined): Promise<void> {
  const asked = job.approvals.find(({ approvalId }) => !before?.approvals.some((old) => old.approvalId === approvalId));
  if (asked && (await inform(shortened(requestOf(asked)), t("Show"))))
    await vscode.commands.executeCommand("tiller.openJobApproval", asked);
  if (!before || !isActive(before) || isActive(job)) return;
  const message = t("The job “{0}” has ended: {1}", titleOf(job), styleOf(job).caption);
  if (await inform(message, ...(job.changedFiles ? [t("Review")] : [])))
    await vscode.commands.executeCommand("tiller.pullJob", job);
}

function isActive({ status }: Job): boolean {
  return status === "running" || status === "waiting";
}

export function titleOf({ title }: Job): string {
  return revealHidden(startOf(title)) || t("New job");
}

function styleOf({ status, goal }: Job): StatusStyle {
  return status === "completed" && goal && goal !== "complete"
    ? { caption: t("Goal not reached"), ...WARNING }
    : STATUSES[status];
}

function itemOf(job: Job): vscode.TreeItem {
  const { jobId, changedFiles, createdAt, approvals } = job;
  const label = titleOf(job);
  const style = styleOf(job);
  const files = tCount(changedFiles, "{0} file", "{0} files");
  return {
    // The editor remembers a row's expansion by its id, so the id changes when the row should expand.
    id: `${jobId} ${approvals.length > 0}`,
    label,
    description: [style.caption, changedFiles && files, formatTime(createdAt)].filter(Boolean).join(" · "),
    tooltip: [label, style.caption, jobId].join("\n"),
    accessibilityInformation: { label: `${label}, ${style.caption}, ${files}` },
    iconPath: iconOf(style),
    collapsibleState: approvals.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: [isActive(job) ? "active" : "ended", changedFiles && "changed"].filter(Boolean).join(" "),
    command: { command: "tiller.readJob", title: t("Open"), arguments: [job] },
  };
}
