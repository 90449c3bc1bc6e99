// Runs a landing's check in its scratch worktree, on exactly the files of a git tree.

import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Round } from "../../../../shared/features/landing/protocol";
import { Checkout } from "../../../platform/environment/checkout";
import { quoted } from "../../../platform/environment/shell";
import { loadCheckRunner, type CheckOutcome } from "../checks";
import { loadWorktreeFiles, readyForCheck } from "../worktrees";
import { installsFor, type Install } from "./installs";
import { update, type LandingStep } from "./landing-step";

/** These are slow to fill, and their tools notice by themselves which files have changed. */
const CACHE_FOLDER = /(^|\/)(node_modules|\.?venv|target|\.gradle)\/$/;
const INSTALL_FOLDER = /(^|\/)(node_modules|\.?venv)\/$/;
const PATHS_A_BATCH = 200;

export async function checkInScratch(
  step: LandingStep,
  round: Round,
  tree: string,
  check: string,
): Promise<CheckOutcome> {
  const { runner, landing, scratch } = step;
  const { checkTimeoutOf, runCheck } = await loadCheckRunner();
  const timeoutSeconds = await checkTimeoutOf(step);
  await runner.append(() => [{ type: "check.started", command: check, timeoutSeconds }]);
  await fillScratch(step, tree, round.ignoredFiles);

  // The worktree has the user's dependencies, which lack any that a task has added. An install that fails is left for
  // the check to show, as a lock file can change without a need for one.
  const installs = (await prepareInstalls(step, tree)).map(
    ({ file, command }) => `(cd ${quoted(join(scratch.path, dirname(file)))} && ${command})`,
  );
  return runCheck(step, {
    command: [...installs, check].join("\n"),
    timeoutSeconds,
    mustBeConfined: landing.isConfined,
  });
}

/** Gives the scratch worktree the files of `tree`, and takes away what an earlier check has left there. */
export async function fillScratch(step: LandingStep, tree: string, ignoredFiles: string[] = []): Promise<void> {
  const { services, environment, landing, state, signal } = step;
  // What set-up brings must be there before it is noted which ignored files stay.
  if (!landing.ignoredAtStart) await readyForCheck(services, state, signal);
  signal.throwIfAborted();
  const worktree = (await services.log.state(state.sessionId)).worktree ?? step.scratch;
  const scratch = new Checkout(environment, worktree.path);
  const ignored = await ignoredIn(scratch);
  // Build output from other files, even a cache that goes by the time of day, could decide the next check.
  const kept = new Set(landing.ignoredAtStart ?? ignored);
  await removeIgnored(
    scratch,
    ignored.filter((path) => !kept.has(path) && !CACHE_FOLDER.test(path)),
  );
  if (!landing.ignoredAtStart) await update(step, [], { ignoredAtStart: ignored });
  const now = await (await loadWorktreeFiles()).filesOf(services, { ...worktree, base: tree, ignoredFiles });
  await scratch.move(now, tree);
}

/**
 * Returns what to install for `tree`. Packages that were installed for a task which is no longer in it are removed
 * first, or a task that needs one of them and does not declare it would pass.
 */
async function prepareInstalls(step: LandingStep, tree: string): Promise<Install[]> {
  const { services, environment, landing, state, signal } = step;
  const installed = await installsFor(step, tree);
  const outdated = (landing.installed ?? []).filter((old) => !installed.some((one) => isDeepStrictEqual(one, old)));
  let again: Install[] = [];
  if (outdated.length) {
    const { path, brought = [] } = (await services.log.state(state.sessionId)).worktree ?? step.scratch;
    const scratch = new Checkout(environment, path);
    const folders = (await ignoredIn(scratch)).filter((folder) => INSTALL_FOLDER.test(folder));
    // What the setup command has made cannot be brought again, so the package manager must bring it into line.
    const ofSetup = folders.filter(
      (folder) => landing.ignoredAtStart?.includes(folder) && !brought.includes(folder.slice(0, -1)),
    );
    await removeIgnored(
      scratch,
      folders.filter((folder) => !ofSetup.includes(folder)),
    );
    await readyForCheck(services, state, signal);
    if (ofSetup.length) again = outdated.filter(({ file }) => !installed.some((one) => one.file === file));
  }
  if (outdated.length || installed.length) await update(step, [], { installed });
  return [...again, ...installed];
}

function ignoredIn(scratch: Checkout): Promise<string[]> {
  return scratch.list(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
}

async function removeIgnored(scratch: Checkout, paths: string[]): Promise<void> {
  for (let start = 0; start < paths.length; start += PATHS_A_BATCH) {
    const batch = paths.slice(start, start + PATHS_A_BATCH).map((path) => `:(literal)${path}`);
    await scratch.text(["clean", "--quiet", "--force", "-d", "-X", "--", ...batch]);
  }
}
