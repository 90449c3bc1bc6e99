import { randomUUID } from "node:crypto";
import type { evalMethods, EvalRun } from "../../../../shared/features/eval/protocol";
import { messageOf, TillerError, type ErrorKind } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { Handlers, Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireFolder } from "../../../platform/environment/paths";
import { describeCase, casesFolderOf, loadCases, selectCases, type Case } from "./cases";
import type { RunPlan } from "./repository-copy";
import { problemOfCase, hasFix, requireSandbox } from "./grade";
import { originOf } from "./origin";
import { saveGoal } from "./save";
import { INSTRUCTION_FILES, isSetupFile, setupFilesOf } from "./setup";
import { runCase, type RunConfig } from "./run-case";
import type { ActiveEvals } from "./active-evals";

const DEFAULT_MAX_TOKENS = 1_000_000;
/** These errors stop the whole evaluation, since each later run would fail in the same way. */
const FATAL_ERRORS: ErrorKind[] = [
  "missingKey",
  "authentication",
  "unknownModel",
  "unreachable",
  "spendCap",
  "storageFailed",
];

export function handlers(services: Services, activeEvals: ActiveEvals): Pick<Handlers, keyof typeof evalMethods> {
  const { environment } = services;

  function whileConnected<T>(peer: Peer, evalId: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return activeEvals.run(evalId, (signal) => {
      const disconnected = new AbortController();
      peer.hold(`eval ${evalId}`, () => disconnected.abort());
      return work(AbortSignal.any([signal, disconnected.signal])).finally(() => peer.release(`eval ${evalId}`));
    });
  }

  async function select(
    params: Params<"eval/verify">,
  ): Promise<{ project: string; cases: Case[]; isSandboxed: boolean }> {
    const project = await requireFolder(environment, params.cwd);
    const folder = await casesFolderOf(services, params);
    const cases = await selectCases(environment, folder, params.cases);
    if (!cases.length)
      throw new TillerError(
        "notFound",
        `There are no cases in ${folder}. Save a goal with \`tiller eval save\`, or try \`tiller eval --built-in\`.`,
      );
    if (!params.noSandbox) await requireSandbox(services);
    return { project, cases, isSandboxed: !params.noSandbox };
  }

  /** Lists the runs to make. Everything that can be wrong with the request is found here, before anything is spent. */
  async function schedule(
    params: Params<"eval/run">,
    signal: AbortSignal,
  ): Promise<{ label: Pick<EvalRun, "caseName" | "variant" | "repeat">; config: RunConfig }[]> {
    const { models = [], instructions = [], repeats = 1, maxTokens = DEFAULT_MAX_TOKENS, maxSeconds } = params;
    const { project, cases, isSandboxed } = await select(params);
    const { settings } = await services.settings.user();
    const refs = new Set<string>();
    for (const model of models.length ? models : [null])
      refs.add((await services.models.endpoint(settings, model)).ref);
    if (new Set(instructions.map(({ name }) => name)).size < instructions.length)
      throw new TillerError("invalidParams", "Two sets of instructions have the same name.");
    const own = cases.some(({ commit }) => commit) ? await setupFilesOf(services, project) : {};
    const plans = await Promise.all(
      cases.map(async (testCase) => ({ testCase, origin: await originOf(environment, project, testCase) })),
    );

    // The variants are interleaved, so that a slow provider or an early stop affects all of them alike.
    const all = [];
    for (let repeat = 1; repeat <= repeats; repeat++)
      for (const { testCase, origin } of plans)
        for (const model of refs)
          for (const other of [undefined, ...instructions])
            all.push({
              label: { caseName: testCase.name, variant: other ? `${model} + ${other.name}` : model, repeat },
              config: {
                project,
                testCase,
                origin,
                model,
                maxTokens,
                maxSeconds,
                isSandboxed,
                signal,
                setup: setupOf(origin ? own : undefined, other?.text),
                closing: activeEvals.closing,
              },
            });
    return all;
  }

  return {
    async "eval/list"(source) {
      const folder = await casesFolderOf(services, source);
      const { items, problems } = await loadCases(environment, folder);
      return { folder, items: items.map(describeCase), problems };
    },

    "eval/save": ({ sessionId, name, noSandbox }, peer) =>
      whileConnected(peer, randomUUID(), async (signal) =>
        saveGoal(services, await services.log.state(sessionId), { name, isSandboxed: !noSandbox, signal }),
      ),

    "eval/verify": ({ evalId = randomUUID(), ...params }, peer) =>
      whileConnected(peer, evalId, async (signal) => {
        const { project, cases, isSandboxed } = await select(params);
        const items: Result<"eval/verify">["items"] = [];
        for (const testCase of cases) {
          const problem = await originOf(environment, project, testCase)
            .then((origin) => problemOfCase(services, { project, testCase, origin, isSandboxed, signal }))
            .catch(messageOf);
          if (signal.aborted) break;
          items.push({ name: testCase.name, hasFix: hasFix(testCase), problem });
        }
        return { items };
      }),

    "eval/run": ({ evalId = randomUUID(), ...params }, peer) =>
      whileConnected(peer, evalId, async (signal) => {
        const all = await schedule(params, signal);
        const runs: EvalRun[] = [];
        for (const { label, config } of all) {
          const progress = { evalId, ...label, number: runs.length + 1, total: all.length };
          peer.notify("eval/progress", { ...progress, outcome: null }).catch(() => undefined);
          const outcome = await runCase(services, config);
          runs.push({ ...label, ...outcome });
          peer.notify("eval/progress", { ...progress, outcome }).catch(() => undefined);
          if (signal.aborted) return { status: "cancelled", runs };
          if (outcome.error && FATAL_ERRORS.includes(outcome.error.kind)) return { status: "failed", runs };
        }
        return { status: "completed", runs };
      }),

    async "eval/cancel"({ evalId }) {
      if (activeEvals.cancel(evalId)) return {};
      throw new TillerError("notFound", `No evaluation has the id ${evalId}. It may have ended.`);
    },
  };
}

/**
 * `own` is the project's setup. It is undefined for a case that brings its own files, which does not belong to this
 * project.
 */
function setupOf(own: Record<string, string> | undefined, instructions: string | undefined): RunPlan["setup"] {
  if (instructions === undefined) return own && { files: own, replaces: isSetupFile };
  const isInstructions = (name: string): boolean => INSTRUCTION_FILES.includes(name);
  const others = Object.entries(own ?? {}).filter(([name]) => !isInstructions(name));
  return {
    files: { ...Object.fromEntries(others), "AGENTS.md": instructions },
    replaces: own ? isSetupFile : isInstructions,
  };
}
