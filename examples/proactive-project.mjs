// A project that Tiller looks after by itself. docs/initiative.md says how to run it.

import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { createAgentSdk, InitiativeCoordinator } from "tiller";

const text = { type: "string" };
const { values: given } = parseArgs({
  options: {
    model: text,
    title: text,
    description: text,
    workspace: text,
    state: text,
    interactive: { type: "boolean" },
  },
});
if (!given.title)
  stop("Usage: --title TEXT [--description TEXT] [--model FILE] [--workspace FOLDER] [--state FILE] [--interactive]");

const workDir = resolve(given.workspace ?? ".");
const statePath = given.state ?? join(workDir, ".tiller", "proactive-project.json");
// {"provider": "anthropic", "model": "…"}, and perhaps "apiKey" and "baseUrl".
const connection = given.model ? ((await readJson(given.model)) ?? stop(`There is no file ${given.model}.`)) : {};

const initiative = new InitiativeCoordinator({
  ...connection,
  project: { id: workDir, title: given.title, description: given.description },
  state: await readJson(statePath),
  policy: {
    tokenBudget: 200_000,
    decisionMaxTokens: 2048,
    workBudgetTokens: 24_000,
    maxConcurrent: 1,
    cooldownMs: 10_000,
  },
  handlers: { work, share: ({ kind, text }) => console.log(`${kind === "ask" ? "Question" : "Tiller"}: ${text}`) },
  saveState,
  onEvent({ type, decision, action, error }) {
    if (decision) console.log(`Decided to ${decision.action}. ${decision.reason}`);
    else if (action?.outcome || error) console.log(`${type}: ${action?.outcome ?? error}`);
  },
});

await initiative.observe({
  id: "project-opened:1",
  type: "project_opened",
  summary: "The user has just created the project, and has given no task yet.",
});
const ending = new AbortController();
process.once("SIGINT", () => ending.abort());
const { status } = await initiative.tick({ signal: ending.signal });
if (status !== "decided") console.log(`No decision: ${status}.`);
if (given.interactive) await converse();
await initiative.idle();
process.exitCode = status === "failed" ? 1 : 0;

/** Each line that the user types is an observation. Tiller does not speak while one is half typed. */
async function converse() {
  console.log("Type what has happened, or end with Ctrl-D.");
  const lines = createInterface({ input: process.stdin, output: process.stdout, signal: ending.signal });
  const presence = {
    get typing() {
      return Boolean(lines.line);
    },
  };
  const timer = setInterval(() => initiative.tick({ presence, signal: ending.signal }), 1000);
  for await (const summary of lines)
    if (summary.trim()) await initiative.observe({ id: crypto.randomUUID(), type: "user_message", summary });
  clearInterval(timer);
}

/** The agent may read the workspace. With no approver, each edit and command is denied. */
async function work({ text: task }, { signal, budgetTokens }) {
  const { provider, model, apiKey, baseUrl } = connection;
  const prefix = provider === "anthropic" ? "ANTHROPIC" : "OPENAI";
  const sdk = await createAgentSdk({
    ...{ workDir, model: provider ? `${provider}/${model}` : model, spendCap: { tokens: budgetTokens } },
    env: { ...(apiKey && { [`${prefix}_API_KEY`]: apiKey }), ...(baseUrl && { [`${prefix}_BASE_URL`]: baseUrl }) },
  });
  try {
    const { text: summary, usage } = await sdk.run(`${task}\n\nChange no file. Answer with your findings.`, { signal });
    return { summary, usage };
  } finally {
    await sdk.close();
  }
}

async function saveState(state) {
  await mkdir(join(statePath, ".."), { recursive: true });
  await writeFile(`${statePath}.new`, JSON.stringify(state), { flush: true });
  await rename(`${statePath}.new`, statePath);
}

async function readJson(path) {
  try {
    return JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (error) {
    return error.code === "ENOENT" ? undefined : stop(`Cannot read ${path}: ${error.message}`);
  }
}

function stop(message) {
  console.error(message);
  process.exit(2);
}
