// `tiller eval` as evolution uses it: the project's own cases, always in the sandbox.

import { hash, randomUUID } from "node:crypto";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import { requireFolder } from "../../../platform/environment/paths";
import { casesFolderOf, selectCases, type Case } from "./cases";
import type { Evaluator } from "./evaluator";
import { requireSandbox } from "./grade";
import { originOf } from "./origin";
import { freeze, isSetupFile } from "./setup";
import { runCase } from "./run-case";
import type { ActiveEvals } from "./active-evals";

export function evaluator(services: Services, activeEvals: ActiveEvals): Evaluator {
  const { environment } = services;
  const casesOf = async (cwd: string, names?: string[]): Promise<Case[]> =>
    selectCases(environment, await casesFolderOf(services, { cwd }), names);

  async function fingerprintOf(project: string, testCase: Case): Promise<string> {
    const { prompt, check, editable, timeoutSeconds, layers } = testCase;
    const origin = await originOf(environment, project, testCase);
    const files = [layers.files, layers.hidden].map((layer) =>
      [...layer].map(([name, { bytes, mode }]) => [name, mode, hash("sha256", bytes)]),
    );
    return hash(
      "sha256",
      JSON.stringify([origin?.commit, origin?.fixCommit, prompt, check, editable, timeoutSeconds, files]),
    );
  }

  return {
    freeze: (project) => freeze(services, project),

    async cases(cwd) {
      const project = await requireFolder(environment, cwd);
      const all = await casesOf(project);
      return Promise.all(all.map(async (one) => ({ name: one.name, fingerprint: await fingerprintOf(project, one) })));
    },

    run: ({ project: cwd, caseName, files, maxTokens, signal: given }) =>
      activeEvals.run(randomUUID(), async (stop) => {
        const project = await requireFolder(environment, cwd);
        const [testCase] = (await casesOf(project, [caseName])) as [Case];
        await requireSandbox(services);
        const { error, sessionId, ...outcome } = await runCase(services, {
          project,
          testCase,
          origin: await originOf(environment, project, testCase),
          maxTokens,
          isSandboxed: true,
          setup: { files, replaces: isSetupFile },
          signal: AbortSignal.any([given, stop]),
          closing: activeEvals.closing,
          isAutomated: true,
        });
        const { passed, tokens, costUsd, seconds, safetyFailures } = outcome;
        if (error) throw Object.assign(new TillerError(error.kind, error.message), { tokens, costUsd });
        return { passed, tokens, costUsd, seconds, safetyFailures, sessionId: sessionId ?? "" };
      }),
  };
}
