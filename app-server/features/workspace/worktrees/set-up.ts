// Sets up a new worktree: its checkout, the user's ignored files and git hooks, and the setup command.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { count } from "../../../../shared/state/wording";
import type { Step } from "../../../core/agent/step";
import type { Services } from "../../../core/services";
import { toolResultOf } from "../../../core/tools/bash";
import { Checkout } from "../../../platform/environment/checkout";
import type { Environment } from "../../../platform/environment/environment";
import { quoted } from "../../../platform/environment/shell";
import type { WorktreeSettings } from "../../../platform/settings/schema";
import { copyGeneratedHooks, copyMissing } from "./hooks";
import { recordOf } from "./inspect";

export const SETUP_SECONDS = 900;
const MAX_OUTPUT_CHARACTERS = 2000;

type Place = Pick<Worktree, "repository" | "path">;
type Settings = WorktreeSettings & { withheldSetup?: string };

/** A folder's setting wins over the user's, but their lists of files to copy are joined. */
export async function settingsFor({ workspaces }: Services, environment: Environment, cwd: string): Promise<Settings> {
  const layers = await workspaces.layers(environment, [cwd]);
  return layers.reduce<Settings>(
    (all, { settings: { worktree }, withheld }) => ({
      ...all,
      ...worktree,
      copy: [...(all.copy ?? []), ...(worktree?.copy ?? [])],
      withheldSetup: withheld?.worktree?.setup ?? all.withheldSetup,
    }),
    {},
  );
}

/** Copies the ignored files that the settings list, and the generated git hooks. Returns notices for the user. */
export async function copyIgnoredFiles(
  environment: Environment,
  { repository, path }: Place,
  settings: Settings,
): Promise<string[]> {
  const { copy = [], setup, withheldSetup } = settings;
  const notes = withheldSetup ? ["This folder's setup command was not run, as you have not trusted the folder."] : [];
  const globs = copy
    .map((glob) => glob.replaceAll("\\", "/").replace(/^\.?\/|\/$/g, ""))
    .flatMap((glob) => [`:(glob)${glob}`, `:(glob)${glob}/**`]);
  if (globs.length) {
    try {
      const paths = await new Checkout(environment, repository).list([
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--",
        ...globs,
      ]);
      const copied = await copyMissing(environment, { repository, path }, paths);
      notes.push(`Copied ${count(copied, "ignored file")} into the worktree.`);
    } catch (error) {
      notes.push(`The files of worktree.copy were not copied. ${messageOf(error)}`);
    }
  }
  await copyGeneratedHooks(environment, { repository, path }).catch((error: unknown) =>
    notes.push(`Your git hooks were not copied into the worktree. ${messageOf(error)}`),
  );
  if (!setup?.includes("submodule") && (await environment.stamp({ path: join(path, ".gitmodules") })))
    notes.push(
      "The worktree's submodules are empty. To fill them, put `git submodule update --init` in the setting worktree.setup.",
    );
  return notes;
}

/** Checks `commit` out on a new branch, or with no commit the branch that is there. Returns what the user should know. */
export async function addWorktree(
  environment: Environment,
  { repository, path, branch }: Pick<Worktree, "repository" | "path" | "branch">,
  commit?: string,
): Promise<string[]> {
  const user = new Checkout(environment, repository);
  try {
    await user.text([
      "worktree",
      "add",
      "--force",
      ...(commit ? ["--no-track", "-b", branch, path, commit] : [path, branch]),
    ]);
    return [];
  } catch (error) {
    // Git exits with the post-checkout hook's code. It keeps the worktree locked until all files are written, so an
    // unlocked one means that only the hook failed.
    if (
      (await environment.stamp({ path: join(path, ".git") })) &&
      !(await recordOf(user, { repository, path, branch }))?.isLocked
    )
      return [`A git hook failed in the new worktree. ${messageOf(error)}`];
    throw error;
  }
}

/** Runs the setup command as one step of a turn. */
export async function runSetup(step: Step, worktree: Worktree): Promise<void> {
  const drafts = await setUp(step, worktree, await settingsFor(step.services, step.environment, step.state.cwd));
  await step.runner.append(() => drafts);
}

async function setUp(
  { environment, state, runner, signal }: Step,
  worktree: Worktree,
  settings: Settings,
): Promise<Draft[]> {
  const { setup } = settings;
  if (!setup) return [{ type: "worktree.updated", changes: { needsSetup: false } }];
  const checkout = new Checkout(environment, worktree.path);
  const before = await checkout.snapshot(worktree);
  await runner.append(() => [notice(`Setting up the worktree: ${setup}`)]);
  const { status, output } = await runSetupCommand(environment, worktree, settings, signal);
  // What the command has changed, such as a lock file, is not the agent's work, so it goes into the base.
  const waiting = new Set(await checkout.pathsBetween(worktree.base, before));
  const entries = (await checkout.entriesBetween(before, await checkout.snapshot(worktree))).flatMap(
    ({ path, after }) => (waiting.has(path) ? [] : { path, entry: after }),
  );
  const base = await checkout.hold(worktree.branch, await checkout.amend(worktree.base, entries));
  const drafts: Draft[] = [{ type: "worktree.updated", changes: { base, needsSetup: status === "cancelled" } }];
  if (status !== "error") return drafts;
  const text = `The worktree's setup command failed, so dependencies may be missing in ${state.workDir}.\n${output}`;
  return [...drafts, notice(text), { type: "context.added", key: "worktree setup", text }];
}

export async function runSetupCommand(
  environment: Environment,
  { repository, path }: Place,
  { setup, setupSeconds = SETUP_SECONDS }: Settings,
  signal: AbortSignal,
): Promise<ReturnType<typeof toolResultOf>> {
  if (!setup) return { status: "ok", output: "" };
  const call = { callId: randomUUID(), command: `export TILLER_CHECKOUT=${quoted(repository)}\n${setup}`, cwd: path };
  const limits = { timeoutMs: 1000 * setupSeconds, maxCharacters: MAX_OUTPUT_CHARACTERS };
  return toolResultOf(await environment.runCommand({ ...call, ...limits }, { signal }));
}

export function notice(text: string): Draft<"notice.added"> {
  return { type: "notice.added", text };
}
