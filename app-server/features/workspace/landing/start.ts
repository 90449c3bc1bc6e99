import { randomBytes } from "node:crypto";
import type { ProjectCheck } from "../../../../shared/features/checks/protocol";
import { withoutResult } from "../../../../shared/features/checks/wording";
import type { LandingState, QueuedTask } from "../../../../shared/features/landing/protocol";
import { ROUTER_ID } from "../../../../shared/features/router/ids";
import { messageOf, requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { Params } from "../../../../shared/protocol/methods";
import { count } from "../../../../shared/state/wording";
import { truncate } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import { draftSession, type CreateWorktree } from "../../../core/sessions/create";
import { Checkout } from "../../../platform/environment/checkout";
import { lastReplyOf } from "../../agents/delegation";
import { loadProjectCheck } from "../checks";
import { loadWorktreeFiles } from "../worktrees";
import { pickTasks, requireLandable, titleOf, type Task } from "./pick";
import { requirePushedStart } from "./publish";
import { appendIfThere, wake } from "./reactions";
import { readChanges } from "./task-changes";

const MAX_SUMMARY_CHARACTERS = 2000;

export async function startLanding(
  services: Services,
  createWorktree: CreateWorktree,
  { sessionIds, check: given, allowNewLines = false, publish, confirm }: Params<"landing/start">,
): Promise<string> {
  const { log, hosts, environment } = services;
  const picked = await pickTasks(services, sessionIds);
  const { tasks, repository, branch } = picked;
  const check = given === undefined ? (picked.check?.command ?? null) : given;
  const user = new Checkout(environment, repository);
  if (publish === "pullRequests") for (const { worktree } of tasks) await requirePushedStart(user, worktree);
  const how = check ? `if \`${check}\` passes` : "with no check";
  requireConfirmation(confirm, `takes the changes of ${count(tasks.length, "task")} into your files, ${how}`);
  const isProjectsCheck = check !== null && check === picked.check?.command;
  // Code that an outsider's trigger has led to is confined wherever it can be, as it was in the worker's own check.
  let isConfined = tasks.some(({ modeLimit }) => modeLimit) && !(await environment.checkSandbox({ cwd: picked.cwd }));
  for (const found of isProjectsCheck ? picked.foundChecks : [])
    if (!(await confirmFoundCheck(services, found, picked.cwd, given !== undefined))) isConfined = true;

  const { requireSaved, userFilesOf } = await loadWorktreeFiles();
  for (const { worktree } of tasks) await requireSaved(environment, worktree, "Nothing was landed");
  const items: QueuedTask[] = [];
  for (const task of tasks) items.push(await itemOf(services, task, Boolean(publish)));
  const firstBase = await userFilesOf(user);
  const { created, notices } = await draftSession(
    services,
    createWorktree,
    {
      cwd: (isProjectsCheck && picked.check?.folder) || picked.cwd,
      title: `Landing of ${count(tasks.length, "task")}`,
      autoWorktree: true,
      // The check runs the code of all the tasks, so it is confined if the commands of any of them were.
      permissionMode: tasks.some(({ permissionMode }) => permissionMode === "auto") ? "auto" : "default",
      permissions: tasks[0]?.permissions,
    },
    "landing",
  );

  const landingId = `landing-${randomBytes(4).toString("hex")}`;
  const options = { repository, branch, firstBase, check, isConfined, allowNewLines, publish };
  const progress = { checkRuns: 0, rechecks: 0, warnings: [], round: null, startedAt: Date.now() };
  const landing: LandingState = { landingId, status: "running", ...options, ...progress, items };
  await log.transact(async (batch) => {
    // The session is logged even if a task has been taken meanwhile, as the landing is what removes its worktree.
    for (const item of items) {
      try {
        requireLandable(await batch.state(item.sessionId));
      } catch (error) {
        Object.assign(item, { status: "failed", reason: messageOf(error) });
      }
    }
    await batch.create(landingId, created, [...notices, { type: "landing.started", landing }]);
    await batch.append(landingId, (now) => wake(hosts, now));
    const announced = { landingId, sessionIds: items.map(({ sessionId }) => sessionId) };
    await appendIfThere(batch, ROUTER_ID, () => [{ type: "landing.announced", ...announced }]);
  });
  return landingId;
}

/**
 * Confirming a landing confirms the check that Tiller has found. An untrusted folder cannot choose a command, though,
 * so there the user must have named it. Returns whether the check counts as confirmed.
 */
async function confirmFoundCheck(
  services: Services,
  check: ProjectCheck,
  cwd: string,
  isNamed: boolean,
): Promise<boolean> {
  if (check.isConfirmed) return true;
  if (isNamed || (await services.workspaces.areTrusted([cwd]))) {
    await (await loadProjectCheck()).storeCheck(services, { ...check, isConfirmed: true });
    return true;
  }
  if (!(await services.environment.checkSandbox({ cwd }))) return false;
  throw new TillerError(
    "confirmationRequired",
    `You have not trusted ${cwd}, and there is no sandbox here. To run its \`${check.command}\`, name that as the check.`,
  );
}

async function itemOf(services: Services, task: Task, isPublished: boolean): Promise<QueuedTask> {
  const { sessionId, worktree } = task;
  const report = await lastReplyOf(services.store, sessionId);
  const summary = truncate(withoutResult(report), MAX_SUMMARY_CHARACTERS);
  const item = { sessionId, title: titleOf(task), attempts: 0, ...(isPublished && { summary }) };
  try {
    const { own } = await services.locks.run(sessionId, () => readChanges(services, sessionId));
    return { ...item, status: "queued", confirmed: own };
  } catch (error) {
    return {
      ...item,
      status: "failed",
      reason: messageOf(error),
      confirmed: { from: worktree.base, to: worktree.base },
    };
  }
}
