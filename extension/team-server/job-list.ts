import * as vscode from "vscode";
import { listJobs, type ListedJob } from "../../shared/client/remote-job";
import type { Approval } from "../../shared/protocol/approval";
import { isKind, messageOf } from "../../shared/protocol/errors";
import { describeRequest, revealHidden, startOf } from "../../shared/state/wording";
import { DisposableStore } from "../disposable-store";
import { iconOf, noteItem, timeOf, WARNING, WORK_STATUSES, type Look } from "../looks";
import { inform, shortened } from "../notify";
import type { Server } from "../server/server";
import { t, tCount } from "../words";
import { projectFolder } from "../workspace";
import type { Team } from "./team";

export type Job = ListedJob & { approvals: Approval[] };

const STATUSES: Record<Job["status"], Look> = {
  ...WORK_STATUSES,
  uploading: { words: t("Not fully sent"), icon: "cloud-upload" },
};
const SETTLE_MS = 200;

/** This project's jobs on the team's server, each with the approvals that it waits for. */
export class JobList extends DisposableStore {
  readonly loadSoon = this.settled(SETTLE_MS, () => void this.load());
  private readonly changed = this.emitter();
  private readonly view: vscode.TreeView<Job | Approval>;
  private jobs: Job[] = [];
  private hub: Server | undefined;

  constructor(
    private readonly team: Team,
    private readonly local: Server,
  ) {
    super();
    this.view = vscode.window.createTreeView<Job | Approval>("tiller.jobs", {
      treeDataProvider: {
        onDidChangeTreeData: this.changed.event,
        getChildren: (row) => (row ? ("jobId" in row ? row.approvals : []) : this.jobs),
        getTreeItem: (row) =>
          "jobId" in row
            ? itemOf(row)
            : noteItem(startOf(requestOf(row)), STATUSES.waiting, "tiller.openJobApproval", row),
      },
    });
    this.own(
      this.view,
      team.onDidChange(() => this.followHub()),
    );
    this.followHub();
  }

  private followHub(): void {
    const { hub } = this.team;
    if (hub?.status.kind === "down") this.view.message = hub.status.reason;
    if (hub === this.hub) return;
    this.hub = hub;
    this.beginLoad();
    this.show([]);
    hub?.onDidConnect((client) => {
      client.on("session/changed", this.loadSoon);
      client.on("session/deleted", this.loadSoon);
      void client.request("session/watch", {}).then(this.loadSoon, this.loadSoon);
    });
  }

  private async load(): Promise<void> {
    const [{ hub }, cwd, isLatest] = [this, projectFolder(), this.beginLoad()];
    if (!cwd || hub?.status.kind !== "connected") return;
    async function withApprovals(server: Server, job: ListedJob): Promise<Job> {
      if (job.status !== "waiting") return { ...job, approvals: [] };
      return { ...job, approvals: (await server.request("session/get", { sessionId: job.jobId })).state.approvals };
    }
    try {
      const listed = await listJobs(await this.local.client(), await hub.client(), { cwd });
      const jobs = await Promise.all(listed.map((job) => withApprovals(hub, job)));
      if (isLatest()) this.show(jobs);
    } catch (error) {
      if (isLatest()) this.view.message = isKind(error, "notGitRepository") ? undefined : messageOf(error);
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

/** It offers no "Allow": that belongs on the page which shows the whole command or diff. */
async function announce(job: Job, before: Job | undefined): Promise<void> {
  const asked = job.approvals.find(({ approvalId }) => !before?.approvals.some((old) => old.approvalId === approvalId));
  if (asked && (await inform(shortened(requestOf(asked)), t("Show"))))
    await vscode.commands.executeCommand("tiller.openJobApproval", asked);
  if (!before || !isActive(before) || isActive(job)) return;
  const news = t("The job “{0}” has ended: {1}", titleOf(job), lookOf(job).words);
  if (await inform(news, ...(job.changedFiles ? [t("Review")] : [])))
    await vscode.commands.executeCommand("tiller.pullJob", job);
}

function isActive({ status }: Job): boolean {
  return status === "running" || status === "waiting";
}

export function titleOf({ title }: Job): string {
  return revealHidden(startOf(title)) || t("New job");
}

function lookOf({ status, goal }: Job): Look {
  return status === "completed" && goal && goal !== "complete"
    ? { words: t("Goal not reached"), ...WARNING }
    : STATUSES[status];
}

function itemOf(job: Job): vscode.TreeItem {
  const { jobId, changedFiles, createdAt, approvals } = job;
  const [label, look] = [titleOf(job), lookOf(job)];
  const files = tCount(changedFiles, "{0} file", "{0} files");
  return {
    // A row keeps the folding that it first had.
    id: `${jobId} ${approvals.length > 0}`,
    label,
    description: [look.words, changedFiles && files, timeOf(createdAt)].filter(Boolean).join(" · "),
    tooltip: [label, look.words, jobId].join("\n"),
    accessibilityInformation: { label: `${label}, ${look.words}, ${files}` },
    iconPath: iconOf(look),
    collapsibleState: approvals.length ? vscode.TreeItemCollapsibleState.Expanded : undefined,
    contextValue: [isActive(job) ? "active" : "ended", changedFiles && "changed"].filter(Boolean).join(" "),
    command: { command: "tiller.readJob", title: t("Open"), arguments: [job] },
  };
}
