import type { Client } from "../../../shared/client/client";
import { deleteJob, listJobs, pullJob, sendJob, uploadJob, type SentJob } from "../../../shared/client/remote-job";
import { rejoinWork, runGoal, runTurn, type TurnWatch } from "../../../shared/client/run-turn";
import type { TurnResult } from "../../../shared/client/turn-collector";
import { connectToWebSocket } from "../../../shared/client/web-socket";
import type { JobSummary } from "../../../shared/features/remote-jobs/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import { count, firstOf, revealHidden, startOf } from "../../../shared/state/wording";
import type { StartServer } from "../../core/server";
import { terminationRequested } from "../lifetime";
import { withClient } from "./open";
import { describeTime, note } from "./print";
import type { RunOptions } from "./run";
import { approverOnTerminal, printProgress } from "./terminal";

export interface RemoteOptions extends Pick<RunOptions, "until" | "model" | "effort" | "permissionMode" | "json"> {
  detach?: boolean;
  anew?: boolean;
}

interface Call {
  local: Client;
  remote: Client;
  url: string;
  cwd: string;
  /** The prompt for `run`, and the job's id for the other commands. */
  argument: string | undefined;
  options: RemoteOptions;
}

const ACTIONS = { run, list, follow, pull, stop, delete: remove };
export type RemoteAction = keyof typeof ACTIONS;

export async function remote(
  startServer: StartServer,
  action: RemoteAction,
  url: string,
  argument: string | undefined,
  options: RemoteOptions,
): Promise<number> {
  const token = process.env.TILLER_TOKEN?.trim();
  if (!token) throw new TillerError("invalidParams", "Set TILLER_TOKEN to your token for that server.");
  const connection = await connectToWebSocket(url, token, (isConnected) =>
    note(isConnected ? "Connected again." : "Connection lost. The job is still running. Reconnecting…"),
  );
  try {
    return await withClient(startServer, {}, ({ client: local }) =>
      Promise.race([
        ACTIONS[action]({ local, remote: connection.client, url, cwd: process.cwd(), argument, options }),
        connection.lost,
      ]),
    );
  } finally {
    await connection.close();
  }
}

async function run(call: Call): Promise<number> {
  const { local, remote, url, cwd, argument: text = "" } = call;
  const { until: check, detach, model, effort, permissionMode } = call.options;
  if (!text.trim() || check?.trim() === "")
    throw new TillerError(
      "invalidParams",
      `${text.trim() ? "The command of --until" : "The prompt"} is empty. Give one.`,
    );
  const upload = { cwd, model, effort, permissionMode };
  if (detach) {
    const sent = await sendJob(local, remote, { ...upload, text, goal: check ? { check } : undefined });
    console.log(reportSent(sent));
    note(`Follow it with: tiller remote follow ${url} ${sent.jobId}`);
    return 0;
  }
  return watch(call, reportSent(await uploadJob(local, remote, upload)), (turn) =>
    check ? runGoal(remote, turn, { objective: text, check }) : runTurn(remote, { ...turn, text, untilSettled: true }),
  );
}

async function follow(call: Call): Promise<number> {
  return watch(call, await chosenJob(call), (turn) => rejoinWork(call.remote, turn));
}

/** Ctrl-C or a closed terminal only stops following the job, because a job is meant to outlive them. */
async function watch(call: Call, jobId: string, work: (watch: TurnWatch) => Promise<TurnResult>): Promise<number> {
  const leave = new AbortController();
  void terminationRequested().then(() => leave.abort());
  const { error } = await work({
    sessionId: jobId,
    leave: leave.signal,
    approve: approverOnTerminal(leave),
    ...printProgress(),
  });
  if (leave.signal.aborted) {
    note(`The job is still running. Follow it with: tiller remote follow ${call.url} ${jobId}`);
    return 1;
  }
  if (error) note(`tiller: ${error.message}`);
  const { status, goal } = await pullAndReport(call, jobId);
  return Number(status !== "completed" || (goal ?? "complete") !== "complete");
}

async function pull(call: Call): Promise<number> {
  await pullAndReport(call, await chosenJob(call));
  return 0;
}

async function pullAndReport({ local, remote, cwd, options }: Call, jobId: string): Promise<JobSummary> {
  const pulled = await pullJob(local, remote, { cwd, jobId, anew: options.anew });
  const { job, sessionId, paths } = pulled;
  if (options.json) console.log(JSON.stringify(pulled));
  else if (!sessionId) note(`${jobId}: ${describeStatus(job)}. It has changed no file.`);
  else {
    note(
      `${jobId}: ${describeStatus(job)}. ${paths.length ? `Pulled ${count(paths.length, "file")}` : "Nothing is new"}.`,
    );
    note(`Review it in the editor, or with: tiller diff ${sessionId}\nApply it with: tiller apply ${sessionId}`);
  }
  return job;
}

async function list({ local, remote, cwd, options }: Call): Promise<number> {
  const jobs = await listJobs(local, remote, { cwd });
  const rows = jobs.map((job) => {
    const time = describeTime(job.createdAt);
    return [job.jobId, time, describeStatus(job), count(job.changedFiles, "file"), startOf(job.title)].join("  ");
  });
  if (options.json) console.log(JSON.stringify(jobs));
  else if (rows.length) console.log(revealHidden(rows.join("\n")));
  else note("This project has no job on that server.");
  return 0;
}

async function stop(call: Call): Promise<number> {
  const sessionId = await chosenJob(call);
  const { turnId } = await call.remote.request("turn/cancel", { sessionId });
  note(turnId ? `${sessionId} is stopping.` : `${sessionId} has no running turn.`);
  return 0;
}

/** Typing the command with the job's id is the confirmation. */
async function remove(call: Call): Promise<number> {
  const jobId = await chosenJob(call);
  await deleteJob(call.local, call.remote, { cwd: call.cwd, jobId });
  note(`Deleted ${jobId}.`);
  return 0;
}

async function chosenJob({ local, remote, cwd, argument, url }: Call): Promise<string> {
  const job = (await listJobs(local, remote, { cwd })).find(({ jobId }) => jobId === (argument ?? jobId));
  if (job) return job.jobId;
  throw new TillerError(
    "notFound",
    `This project has no job${argument ? ` ${argument}` : ""} on ${url}. List them with: tiller remote list ${url}`,
  );
}

function reportSent({ jobId, withheld }: SentJob): string {
  note(`Sent the project as ${jobId}.${withheld.length ? ` Not sent: ${firstOf(withheld).join(", ")}.` : ""}`);
  return jobId;
}

function describeStatus({ status, goal }: JobSummary): string {
  return goal && status === "completed" ? `goal ${goal}` : status;
}
