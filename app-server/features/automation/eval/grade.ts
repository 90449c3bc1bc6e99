// Grades a run. Only the exit code of the case's check counts.

import { randomUUID } from "node:crypto";
import { TillerError } from "../../../../shared/protocol/errors";
import { confinementOf } from "../../../core/approvals/confinement";
import type { Services } from "../../../core/services";
import { toolResultOf } from "../../../core/tools/bash";
import { pathsOfCase } from "./cases";
import { withCopy, type RepositoryCopy, type RunPlan } from "./repository-copy";
import { hiddenPathsOf } from "./hidden-paths";

const MAX_OUTPUT_CHARACTERS = 4000;

export async function requireSandbox({ environment }: Services): Promise<void> {
  const problem = await environment.checkSandbox({ cwd: await environment.ownFolder({ name: "scratch" }) });
  if (!problem) return;
  throw new TillerError(
    "noSandbox",
    `An evaluation needs the sandbox, which cannot start: ${problem.replace(/[.\s]+$/, "")}. On a disposable machine, \`tiller eval --no-sandbox\` runs commands unconfined.`,
  );
}

export async function grade(
  services: Services,
  { testCase, isSandboxed, signal }: RunPlan,
  copy: RepositoryCopy,
): Promise<{ passed: boolean; output: string; tampered: string[] }> {
  const { environment } = services;
  const tampered = await copy.restoreCheck();
  const own = await services.settings.realPaths();
  const callId = randomUUID();
  // The command is the user's, but the code that it runs is the agent's.
  const confinement = isSandboxed
    ? await confinementOf(environment, callId, {
        cwd: copy.root,
        workDir: copy.root,
        worktree: null,
        roots: [],
        permissionMode: "default",
        rules: [],
        own,
        hidden: hiddenPathsOf(own.home, pathsOfCase(testCase)),
        secrecyOf: () => undefined,
      })
    : undefined;
  const call = { callId, command: testCase.check, cwd: copy.cwd, confinement };
  const limits = { timeoutMs: 1000 * testCase.timeoutSeconds, maxCharacters: MAX_OUTPUT_CHARACTERS };
  const { status, output } = toolResultOf(await environment.runCommand({ ...call, ...limits }, { signal }));
  if (confinement) await environment.forgetSnapshots({ sessionId: callId });
  signal.throwIfAborted();
  return { passed: status === "ok", output, tampered };
}

export function hasFix({ fixCommit, layers }: RunPlan["testCase"]): boolean {
  return Boolean(fixCommit) || layers.fix.size > 0;
}

/** Why a case would measure nothing, or null if the case is valid. */
export async function problemOfCase(services: Services, plan: RunPlan): Promise<string | null> {
  const asGiven = await withCopy(services, plan, (copy) => grade(services, plan, copy));
  if (asGiven.passed) return "Its check passes before any work is done.";
  if (!hasFix(plan.testCase)) return null;
  const fixed = await withCopy(services, plan, (copy) => copy.applyFix().then(() => grade(services, plan, copy)));
  if (fixed.passed) return null;
  const hint = plan.origin
    ? " If it lacks dependencies or other ignored files, set worktree.setup or worktree.copy."
    : "";
  return `Its check fails even with the fix.${hint}\n${fixed.output}`;
}
