// Evaluations need the sandbox, so these are not part of `npm test`.

import assert from "node:assert/strict";
import { addCases, fileAskedIn } from "../support/eval";
import { json, startInitiative } from "../support/initiative";
import { resultsIn, textOf } from "../support/router";
import { callTools, say } from "../support/tiller";
import { editLine, lines, write } from "../support/work";

const RULE = "Write right, and never wrong.";

/** It does well on a case only if it has been told the rule. */
function agent(request) {
  const file = fileAskedIn(request);
  if (resultsIn(request).length || request.messages.at(-1).text === "Hello.") return say("Done.");
  if (file)
    return callTools(write(file, textOf(request).includes(RULE) || file === "plums.txt" ? "right\n" : "wrong\n"));
  return callTools(editLine("a.txt", 2, "wrong"), editLine("a.txt", 19, "right"));
}

async function learnFromDroppedHunk() {
  const lesson = {
    outcome: "experiment",
    kind: "rule",
    name: "right",
    content: RULE,
    reason: "The user dropped a wrong line.",
  };
  const app = await startInitiative(
    { "*": agent, reviewer: [json(lesson)] },
    { proactive: false },
    { files: { "a.txt": lines() } },
  );
  await addCases(app);
  const { sessionId, run } = await app.openSession({ permissionMode: "acceptEdits" });
  await run("Fill it in.");
  const [{ hunks }] = (await app.request("diff/get", { sessionId })).files;
  await app.request("diff/discard", { sessionId, hunkIds: [hunks[0].hunkId], confirm: true });
  const status = await app.tick();
  return { ...app, learned: status, proposalId: status.candidates[0].id };
}

describe("evolution in the server", () => {
  it("goes from dropped hunks to a lesson, a candidate, its evaluation, a trial, promotion and rollback", async () => {
    await using app = await learnFromDroppedHunk();
    const { proposalId, learned } = app;
    const [candidate] = learned.candidates;
    assert.equal(candidate.status, "ready", candidate.reason);
    assert.deepEqual(
      candidate.results.map(({ caseId, baseline, candidate }) => `${caseId} ${baseline.score} ${candidate.score}`),
      ["apples 0 1", "pears 0 1", "plums 1 1"],
    );
    assert.equal(learned.spent, 13 * 1250);
    assert.ok(app.model.requests.every(({ body }) => !JSON.stringify(body).includes("grep -qw")));

    async function isTold() {
      await (await app.openSession()).run("Hello.");
      return [textOf(app.model.requests.at(-1)).includes(RULE), app.exists(".tiller/rules/right.md")];
    }
    assert.deepEqual(await isTold(), [false, false]);
    assert.match((await app.status()).inbox[0].title, /^Ready: New rule/);
    await app.request("evolution/trial", { proposalId });
    assert.deepEqual(await isTold(), [true, false]);
    await app.request("evolution/promote", { proposalId });
    assert.deepEqual(await isTold(), [true, true]);
    await app.request("evolution/rollback", { proposalId });
    assert.deepEqual(await isTold(), [false, false]);
    assert.equal((await app.request("proposal/get", { proposalId })).proposal.status, "rejected");
  });

  it("voids a comparison once the project's instructions have changed, and makes it again within the budget", async () => {
    await using app = await learnFromDroppedHunk();
    const { proposalId } = app;
    app.writeFile("AGENTS.md", "Be brief.");
    assert.match((await app.refusal("evolution/promote", { proposalId })).message, /baseline has changed|is void/);
    assert.equal(app.exists(".tiller"), false);

    await app.call("initiative/configure", { dailyTokens: 30_000, workTokens: 10_000 });
    await app.request("evolution/evaluate", { proposalId });
    const { candidates, spent } = await app.tick();
    assert.match(candidates[0].reason, /^The budget has 8750 tokens left/);
    assert.deepEqual([candidates[0].status, spent], ["failed", 21_250]);
  });
});
