// `tiller eval`, with `list`, `save` and `verify`.

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Client } from "../../../shared/client/client";
import type { CaseSource } from "../../../shared/features/eval/protocol";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { revealHidden, startOf } from "../../../shared/state/wording";
import type { StartServer } from "../../core/server";
import { settingsFromVariables } from "../../platform/settings/variables";
import { terminationRequested } from "../lifetime";
import { alignColumns, describeOutcome, tableOf, totalsOf } from "./eval-table";
import { withClient } from "./open";

export interface EvalOptions {
  folder?: string;
  builtIn?: boolean;
  model?: string[];
  instructions?: string[];
  repeats?: number;
  maxTokens?: number;
  maxMinutes?: number;
  sandbox: boolean;
  json?: boolean;
  attach?: boolean;
  name?: string;
}

const EXIT = { passed: 0, error: 1, failed: 2, cancelled: 130 };

export async function run(startServer: StartServer, cases: string[], options: EvalOptions): Promise<number> {
  const { repeats, maxTokens, maxMinutes, sandbox, json } = options;
  // The daemon does not see this shell's variables.
  const models = options.model ?? [settingsFromVariables(process.env).model ?? []].flat();
  const instructions = await Promise.all((options.instructions ?? []).map(readInstructions));
  return withClient(startServer, options, async ({ client }) => {
    client.on("eval/progress", ({ number, total, caseName, variant, outcome }) =>
      console.error(
        revealHidden(outcome ? `  ${describeOutcome(outcome)}` : `[${number}/${total}] ${caseName}, ${variant}`),
      ),
    );
    const { status, runs } = await client.request("eval/run", {
      ...sourceOf(options),
      evalId: cancelOnSignal(client).evalId,
      cases,
      noSandbox: !sandbox,
      models,
      instructions,
      repeats,
      maxTokens,
      maxSeconds: maxMinutes && 60 * maxMinutes,
    });
    console.log(json ? JSON.stringify({ status, totals: totalsOf(runs), runs }) : revealHidden(tableOf(runs)));
    if (status === "cancelled") return EXIT.cancelled;
    if (status === "failed")
      console.error("tiller: Stopped, because every further run would fail with the same error.");
    if (runs.some(({ error }) => error)) return EXIT.error;
    return runs.every(({ passed }) => passed) ? EXIT.passed : EXIT.failed;
  });
}

export function list(startServer: StartServer, options: EvalOptions): Promise<number> {
  return withClient(startServer, options, async ({ client }) => {
    const found = await client.request("eval/list", sourceOf(options));
    const { folder, items, problems } = found;
    if (options.json) console.log(JSON.stringify(found));
    else if (items.length)
      console.log(revealHidden(alignColumns(items.map(({ name, prompt }) => [name, startOf(prompt)]))));
    if (!options.json) console.error(items.length ? `These are in ${folder}.` : `There are no cases in ${folder}.`);
    for (const problem of problems) console.error(revealHidden(`tiller: ${problem}`));
    return problems.length ? EXIT.error : EXIT.passed;
  });
}

export function verify(startServer: StartServer, cases: string[], options: EvalOptions): Promise<number> {
  return withClient(startServer, options, async ({ client }) => {
    const { evalId, signal } = cancelOnSignal(client);
    const { items } = await client.request("eval/verify", {
      ...sourceOf(options),
      evalId,
      cases,
      noSandbox: !options.sandbox,
    });
    const rows = items.map(({ name, hasFix, problem }) => [
      name,
      problem ?? `Fails as given, and ${hasFix ? "passes with its fix" : "has no fix to try"}.`,
    ]);
    console.log(options.json ? JSON.stringify({ items }) : revealHidden(alignColumns(rows)));
    if (signal.aborted) return EXIT.cancelled;
    return items.some(({ problem }) => problem) ? EXIT.failed : EXIT.passed;
  });
}

export function save(startServer: StartServer, given: string | undefined, options: EvalOptions): Promise<number> {
  return withClient(startServer, options, async ({ client }) => {
    const sessionId = given ?? (await latestGoal(client));
    const saving = client.request("eval/save", { sessionId, name: options.name, noSandbox: !options.sandbox });
    const saved = await Promise.race([saving, terminationRequested()]);
    if (!saved) return EXIT.cancelled;
    console.log(options.json ? JSON.stringify(saved) : revealHidden(`Saved the case ${saved.name} in ${saved.file}.`));
    return EXIT.passed;
  });
}

async function latestGoal(client: Client): Promise<string> {
  for (const { sessionId } of (await client.request("session/list", { cwd: process.cwd() })).items)
    if ((await client.request("goal/get", { sessionId })).status === "complete") return sessionId;
  throw new TillerError(
    "notFound",
    "No recent session of this folder has reached a goal. Name one, or use `tiller run --until`.",
  );
}

function sourceOf({ folder, builtIn }: EvalOptions): CaseSource {
  return { cwd: process.cwd(), folder: folder === undefined ? undefined : resolve(folder), builtIn };
}

async function readInstructions(name: string): Promise<{ name: string; text: string }> {
  const text = await readFile(name, "utf8").catch((error: unknown) => {
    throw new TillerError("invalidParams", `Cannot read the instructions ${name}. ${messageOf(error)}`);
  });
  if (text.includes("\0"))
    throw new TillerError("invalidParams", `${name} contains a NUL character. Save it as UTF-8.`);
  return { name, text };
}

function cancelOnSignal(client: Client): { evalId: string; signal: AbortSignal } {
  const evalId = randomUUID();
  const stop = new AbortController();
  terminationRequested()
    .then(() => {
      stop.abort();
      return client.request("eval/cancel", { evalId });
    })
    .catch(() => undefined); // The evaluation may have just ended by itself.
  return { evalId, signal: stop.signal };
}
