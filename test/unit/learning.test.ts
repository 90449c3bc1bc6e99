import assert from "node:assert/strict";
import { EvolutionCoordinator } from "../../shared/features/initiative/coordinators/evolution";
import { LearningCoordinator } from "../../shared/features/initiative/coordinators/learning";
import { gate, never } from "../support/model/script";

const [MINUTE, DAY] = [60_000, 86_400_000];

function keeper() {
  const host = { now: 0, events: [], saved: undefined, isDiskFull: false };
  const options = {
    now: () => host.now,
    onEvent: ({ type }) => host.events.push(type),
    saveState(state) {
      if (host.isDiskFull) throw new Error("The disk is full.");
      host.saved = JSON.parse(JSON.stringify(state));
    },
  };
  return { host, options };
}

function startLearning(review, more = {}) {
  const { host, options } = keeper();
  const [reviewed, executed] = [[], []];
  const learning = new LearningCoordinator({
    ...{ ...options, policy: { backoffMs: MINUTE }, execute: ({ outcome }) => void executed.push(outcome) },
    review: (evidence) => (reviewed.push(evidence.experiences.map(({ id }) => id).join()), review(evidence)),
    ...more,
  });
  const ingest = (id) => learning.ingest({ id, summary: `The user dropped ${id}.` });
  const tick = async (ms = 0) => ((host.now += ms), (await learning.tick()).status);
  return Object.assign(host, { learning, reviewed, executed, ingest, tick });
}

describe("LearningCoordinator", () => {
  it("takes each id once, and saves its claim before it calls review", async () => {
    const app = startLearning(() => {
      assert.deepEqual(
        app.saved.reflections.map(({ status, experienceIds }) => [status, experienceIds]),
        [["reviewing", ["a", "b"]]],
      );
      return { outcome: "no_change" };
    });
    assert.deepEqual(
      (await Promise.all(["a", "b", "a"].map(app.ingest))).map(({ accepted }) => accepted),
      [true, true, false],
    );
    app.isDiskFull = true;
    assert.deepEqual([await app.tick(), app.reviewed], ["failed", []]);
    app.isDiskFull = false;
    assert.deepEqual([await app.tick(), await app.tick(DAY), app.reviewed], ["completed", "idle", ["a,b"]]);
  });

  it("makes each reflection choose one outcome, and executes those that do something", async () => {
    const outcomes = ["no_change", "propose_memory", "propose_rule", "propose_skill", "experiment", "need_evidence"];
    const answers = [...outcomes.map((outcome) => ({ outcome })), { outcome: "perhaps" }];
    const app = startLearning(() => answers.shift());
    for (const outcome of outcomes) await app.ingest(outcome).then(() => app.tick());
    assert.deepEqual([app.executed, await app.tick(DAY)], [outcomes.slice(1, 5), "awaiting_evidence"]);
    await app.ingest("more");
    assert.deepEqual([await app.tick(), app.reviewed.at(-1), app.executed.length], ["failed", "need_evidence,more", 4]);
    assert.match(app.saved.lastError, /chose no outcome/);
  });

  it("backs off, and after the third failure waits for new evidence: not a repeat, a timer or a restart", async () => {
    const app = startLearning(() => assert.fail("No."));
    await app.ingest("a");
    const results = [];
    for (const ms of [0, MINUTE - 1, 1, 2 * MINUTE - 1, 1, 365 * DAY]) results.push(await app.tick(ms));
    assert.deepEqual(results, ["failed", "backoff", "failed", "backoff", "failed", "awaiting_evidence"]);

    const next = startLearning(() => ({ outcome: "no_change" }), { state: app.saved });
    await next.ingest("a");
    next.isDiskFull = true;
    await assert.rejects(next.ingest("b"));
    next.isDiskFull = false;
    assert.equal(await next.tick(), "awaiting_evidence");
    await next.ingest("b");
    assert.deepEqual([await next.tick(), next.reviewed], ["completed", ["a,b"]]);
  });

  for (const stage of ["review", "execute"]) {
    it(`marks a reflection that a restart cut off in ${stage} as interrupted, and does not replay it`, async () => {
      const reached = gate();
      const hang = () => (reached.open(), never);
      const app = startLearning(stage === "review" ? hang : () => ({ outcome: "experiment" }), {
        execute: hang,
        policy: { cancelGraceMs: 0 },
      });
      const ticking = app.ingest("a").then(() => app.tick());
      await reached.until;
      const next = startLearning(assert.fail, { state: app.saved });
      assert.deepEqual([await next.tick(DAY), next.learning.state.reflections[0].status], ["idle", "interrupted"]);
      assert.deepEqual([next.reviewed, next.executed, await next.ingest("a")], [[], [], { accepted: false }]);
      await app.tick(DAY);
      assert.equal(await ticking, stage === "review" ? "failed" : "interrupted");
    });
  }

  it("does not execute what it cannot save, and keeps its state bounded with an archive", async () => {
    const archived = [];
    const app = startLearning(() => ((app.isDiskFull = !app.reviewed[1]), { outcome: "propose_rule" }), {
      archiveHistory: ({ seenIds }) => archived.push(...seenIds),
    });
    await app.ingest("first").then(() => app.tick());
    assert.deepEqual(app.executed, []);
    app.isDiskFull = false;
    for (let index = 0; index < 300; index++) await app.ingest(`${index}`).then(() => app.tick(DAY));
    assert.ok(app.saved.reflections.length <= 51 && app.saved.seenIds.length <= 251);
    assert.equal(archived.length + app.saved.seenIds.length, 301);
  });
});

/** Each case is the baseline's result and the candidate's. */
function startEvolution(results, more = {}) {
  const { host, options } = keeper();
  const app = Object.assign(host, { baseline: { rules: "old", skills: [] }, runs: [], acts: [] });
  const evolution = new EvolutionCoordinator({
    ...options,
    readBaseline: () => app.baseline,
    cases: results.map((_, index) => ({ id: `case-${index}`, index, check: "secret check" })),
    evaluate({ case: { id, index }, baseline, change }) {
      app.runs.push(`${id} ${change?.rules ?? baseline.rules}`);
      const result = results[index][change ? 1 : 0];
      return typeof result === "function"
        ? result()
        : { tokens: 100, ...(typeof result === "number" ? { score: result } : result) };
    },
    handlers: Object.fromEntries(
      ["trial", "promote", "rollback"].map((act) => [act, ({ change }) => app.acts.push(`${act} ${change.rules}`)]),
    ),
    ...more,
  });
  async function evaluate() {
    await evolution.propose({ id: "new", change: { rules: "new", score: 1 }, status: "ready" });
    return (await evolution.tick()).candidate;
  }
  return Object.assign(app, { evolution, evaluate });
}

const SAME = [1, 1];
const BETTER = [[{ passed: false }, { passed: true }], SAME, SAME];

describe("EvolutionCoordinator", () => {
  it("runs the frozen baseline and the candidate on the same cases, and leaves each further step to the host", async () => {
    const app = startEvolution(BETTER);
    await assert.rejects(app.evolution.promote("new"), /no candidate/);
    assert.equal((await app.evaluate()).status, "ready");
    assert.deepEqual(
      app.runs,
      [0, 1, 2].flatMap((index) => [`case-${index} old`, `case-${index} new`]),
    );
    assert.doesNotMatch(JSON.stringify(app.saved), /secret check/);
    app.now += DAY;
    app.baseline = { skills: [], rules: "old" };
    await app.evolution.tick();
    assert.deepEqual([app.events, app.acts], [["evolution_candidate_ready"], []]);

    await assert.rejects(app.evolution.rollback("new"), /is ready/);
    await app.evolution.trial("new");
    const twice = await Promise.allSettled([app.evolution.promote("new"), app.evolution.promote("new")]);
    assert.deepEqual(
      twice.map(({ status }) => status),
      ["fulfilled", "rejected"],
    );
    app.baseline = { rules: "new" };
    assert.equal((await app.evolution.rollback("new")).status, "rolled_back");
    assert.deepEqual(app.acts, ["trial new", "promote new", "rollback new"]);
  });

  for (const [gateName, results] of [
    ["cases", BETTER.slice(0, 2)],
    ["gain", Array(3).fill([0.5, 0.51])],
    [
      "regression",
      [
        [0, 1],
        [0, 1],
        [1, 0.99],
      ],
    ],
    ["safety", [[0, { score: 1, safetyFailures: ["It left its folder."] }], SAME, SAME]],
    ["cost", [[0, { score: 1, tokens: 176 }], SAME, SAME]],
  ]) {
    it(`publishes nothing that fails the gate of ${gateName}, whatever it says of itself`, async () => {
      const app = startEvolution(results);
      const { status, gates } = await app.evaluate();
      assert.deepEqual(
        [status, gates.filter(({ passed }) => !passed).map(({ name }) => name)],
        ["rejected", [gateName]],
      );
      assert.deepEqual(app.events, ["evolution_candidate_rejected"]);
      for (const act of ["trial", "promote"]) await assert.rejects(app.evolution[act]("new"), /is rejected/);
    });
  }

  it("passes what is just within the gates, and takes no result that is none", async () => {
    const barely = [
      [0.5, { score: 0.511, tokens: 175 }],
      [0.5, 0.511],
      [0.5, 0.511],
    ];
    assert.equal((await startEvolution(barely).evaluate()).status, "ready");
    for (const result of [{ score: NaN }, {}, { score: 1, tokens: undefined }, () => assert.fail("Down.")])
      assert.equal((await startEvolution([[0, result], SAME, SAME]).evaluate()).status, "failed");
  });

  it("voids a comparison whose baseline changes during it, after it, or on trial", async () => {
    const change = (app) => void (app.baseline = { rules: "edited" });
    const during = startEvolution([[0, () => (change(during), { score: 1, tokens: 1 })], SAME, SAME]);
    assert.deepEqual([(await during.evaluate()).status, during.runs.length], ["void", 2]);

    for (const [first, then, status] of [
      [undefined, "tick", "void"],
      [undefined, "promote", "void"],
      ["trial", "promote", "trial"],
    ]) {
      const app = startEvolution(BETTER);
      await app.evaluate();
      if (first) await app.evolution[first]("new");
      change(app);
      if (then === "tick") await app.evolution.tick();
      else await assert.rejects(app.evolution.promote("new"), /baseline has changed/);
      assert.deepEqual([app.saved.candidates[0].status, app.acts.includes("promote new")], [status, false]);
    }
  });

  it("runs nothing while saveState fails, and does not replay an evaluation that a restart cut off", async () => {
    const reached = gate();
    const app = startEvolution([[() => (reached.open(), never), 1], SAME, SAME]);
    await app.evolution.propose({ id: "new", change: {} });
    app.isDiskFull = true;
    assert.deepEqual([(await app.evolution.tick()).error, app.runs], ["The disk is full.", []]);
    app.isDiskFull = false;
    const ticking = app.evolution.tick();
    await reached.until;

    const next = startEvolution(BETTER, { state: app.saved });
    await next.evolution.tick();
    assert.deepEqual([next.evolution.state.candidates[0].status, next.runs], ["interrupted", []]);
    assert.equal((await next.evaluate()).status, "ready");
    next.isDiskFull = true;
    await assert.rejects(next.evolution.promote("new"), /disk is full/);
    assert.deepEqual(next.acts, []);
    app.now += DAY;
    await app.evolution.tick();
    assert.match((await ticking).candidate.reason, /Timed out after/);
  });
});
