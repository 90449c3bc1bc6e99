import { rename, writeFile } from "node:fs/promises";
import { InitiativeCoordinator } from "tiller";

const project = { id: "backup", title: "Offline backup" };
const { PROVIDER: provider, MODEL: model, KEY: apiKey } = process.env;
const statePath = "state.json";
const signal = AbortSignal.timeout(60_000);
const handlers = { share: ({ text }) => console.log(`shared: ${text}`) };
const emit = ({ type }) => console.log(type);

async function writeJsonAtomically(path, value) {
  await writeFile(`${path}.new`, JSON.stringify(value));
  await rename(`${path}.new`, path);
}

const initiative = new InitiativeCoordinator({
  ...{ project, model, apiKey, provider, handlers },
  policy: {
    tokenBudget: 200000,
    decisionMaxTokens: 2048,
    workBudgetTokens: 24000,
    maxConcurrent: 1,
    cooldownMs: 10000,
  },
  saveState: (state) => writeJsonAtomically(statePath, state),
  onEvent: emit,
});

await initiative.observe({ id: "project-opened:1", type: "project_opened", summary: "The project is new." });
const result = await initiative.tick({ presence: { typing: false, activeTurn: false }, signal });
await initiative.idle();
console.log(result.status, result.error ?? "");
