// The coordinator alone, on a clock that the test moves. Its model call is in test/protocol/samples.test.ts.

import assert from "node:assert/strict";
import { Initiative } from "../../shared/features/initiative/coordinators/initiative";
import { gate, never } from "../support/model/script";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const wait = { action: "wait", reason: "Nothing yet." };
const work = (text = "Add a test.") => ({ action: "work", title: text, text });
const share = (level, text = `For the ${level}.`) => ({ action: "share", level, text });

function start(replies, { policy = {}, handlers = {}, ...options } = {}) {
  const host = { now: 0, asked: [], done: [], events: [], saved: undefined, isDiskFull: false, lastId: 0 };
  const note = ({ kind, text }) => void host.done.push(`${kind} ${text}`);
  const initiative = new Initiative(
    {
      project: { id: "backup", title: "Offline backup", description: "Restorable backups." },
      handlers: { work: note, share: note, learn: note, ...handlers },
      policy: { cooldownMs: 10_000, backoffMs: MINUTE, ...policy },
      now: () => host.now,
      onEvent: (event) => host.events.push(event),
      saveState(state) {
        if (host.isDiskFull) throw new Error("The disk is full.");
        host.saved = JSON.parse(JSON.stringify(state));
      },
      ...options,
    },
    async (question) => {
      host.asked.push(question);
      const next = Array.isArray(replies) ? replies.shift() : replies;
      const reply = await (typeof next === "function" ? next(question) : next);
      return { text: typeof reply === "string" ? reply : JSON.stringify(reply), tokens: 1000 };
    },
  );
  const observe = (summary = "Something happened.") => initiative.observe({ id: `event-${++host.lastId}`, summary });
  const tick = (ms = 0, more = {}) => ((host.now += ms), initiative.tick(more));
  /** Something happens an hour later, and all that it leads to runs. */
  async function step(more = {}) {
    await observe();
    const result = await tick(HOUR, more);
    await initiative.idle();
    return result;
  }
  const statuses = () => initiative.state.actions.map(({ status }) => status);
  return Object.assign(host, { initiative, observe, tick, step, statuses });
}

describe("InitiativeCoordinator", () => {
  it("has a model choose between wait, work, share, ask and learn, which the host's handlers carry out", async () => {
    const app = start([
      wait,
      work(),
      share("chat"),
      { action: "Ask", text: "Why?" },
      '```json\n{"action": "learn"}\n```',
    ]);
    for (let steps = 0; steps < 5; steps++) assert.equal((await app.step()).status, "decided");
    assert.deepEqual(app.done, ["work Add a test.", "share For the chat.", "ask Why?", "learn "]);
    assert.deepEqual(app.saved, JSON.parse(JSON.stringify(app.initiative.state)));
    assert.match(app.asked[0].text, /Offline backup.*Restorable backups.*Something happened/);
    assert.equal(app.asked[0].maxTokens, 2048);
  });

  it("gives an id one effect, asks nothing while nothing is new, and keeps its cooldown", async () => {
    const app = start(wait);
    const event = { id: "project-opened:1", type: "project_opened", summary: "New." };
    assert.deepEqual(await Promise.all([app.initiative.observe(event), app.initiative.observe(event)]), [
      { accepted: true },
      { accepted: false },
    ]);
    assert.deepEqual(
      (await Promise.all([app.tick(), app.tick()])).map(({ status }) => status),
      ["decided", "busy"],
    );
    await app.initiative.observe(event);
    assert.equal((await app.tick(DAY)).status, "idle");
    await app.step();
    await app.observe();
    assert.deepEqual(
      [(await app.tick(9999)).status, (await app.tick(1)).status, app.asked.length],
      ["cooldown", "decided", 3],
    );
    await assert.rejects(app.initiative.observe({ id: "x", summary: " " }), /The observation: summary/);
    assert.throws(() => start([], { policy: { tokenBudget: -1 } }), /policy: tokenBudget/);
    assert.throws(() => start([], { state: { version: 2 } }), /Invalid saved state for this coordinator/);
  });

  it("sets tokens aside before it spends them, and stops at its budget", async () => {
    const budgets = [];
    const handlers = {
      work: (_, { budgetTokens }) => (budgets.push(budgetTokens) === 1 ? { tokens: 3000 } : undefined),
    };
    const app = start(() => (assert.ok(app.saved.budget.spent > 2048), work(`Task ${app.asked.length}`)), {
      handlers,
      policy: { tokenBudget: 20_000, workBudgetTokens: 10_000 },
    });
    const results = [];
    for (let steps = 0; steps < 6; steps++) results.push((await app.step()).status);
    assert.deepEqual(budgets, [10_000, 10_000]);
    assert.deepEqual(app.statuses(), ["completed", "completed", "queued", "queued", "queued"]);
    assert.deepEqual([results.at(-1), app.saved.budget.spent], ["budget_exhausted", 18_000]);
  });

  it("runs no more work at once than maxConcurrent, and shares meanwhile", async () => {
    const working = gate();
    const app = start([work("One."), work("Two."), share("inbox")], {
      handlers: { work: () => working.until },
      policy: { actionTimeoutMs: DAY },
    });
    for (let steps = 0; steps < 3; steps++) await app.observe().then(() => app.tick(MINUTE));
    await app.initiative.idle({ exceptWork: true });
    assert.deepEqual(app.statuses(), ["running", "queued", "completed"]);
    working.open();
    await app.initiative.idle();
    await app.step({ signal: AbortSignal.abort() });
    assert.deepEqual(app.statuses(), ["completed", "queued", "completed"]);
  });

  for (const presence of [{ typing: true }, { activeTurn: true }]) {
    it(`thinks and works, but does not speak, during ${Object.keys(presence)[0]}`, async () => {
      const app = start([share("chat"), work()]);
      await app.step({ presence });
      await app.step({ presence });
      assert.deepEqual(app.done, ["work Add a test."]);
      await app.tick().then(() => app.initiative.idle());
      assert.deepEqual([app.done.at(-1), app.asked.length], ["share For the chat.", 2]);
    });
  }

  it("holds back chat, notifications and questions while muted, and lets inbox and digest go on", async () => {
    const levels = ["chat", "notification", "inbox", "digest"];
    const app = start([...levels.map((level) => share(level)), { action: "ask", level: "inbox", text: "Why?" }], {
      policy: { notificationMuted: true },
    });
    for (let steps = 0; steps < 5; steps++) await app.step();
    assert.deepEqual(app.done, ["share For the inbox.", "share For the digest."]);
    app.initiative.setPolicy({ notificationMuted: false });
    await app.tick().then(() => app.initiative.idle());
    assert.deepEqual(app.done.slice(2), ["share For the chat.", "share For the notification.", "ask Why?"]);
  });

  it("keeps covered work out of the queue, backs off, and shows the next decision why", async () => {
    const workCheck = () => (assert.deepEqual(app.statuses(), []), { covered: true, reason: "A worker has it." });
    const app = start(work(), { workCheck });
    const admission = { admitted: false, covered: true, reason: "A worker has it." };
    assert.deepEqual((await app.step()).admission, admission);
    assert.deepEqual([app.saved.lastDecision.admission, app.events.at(-1).admission], [admission, admission]);

    const results = [];
    for (const ms of [MINUTE - 1, 1, 2 * MINUTE - 1, 1, DAY]) results.push((await app.tick(ms)).status);
    assert.deepEqual(results, ["backoff", "decided", "backoff", "decided", "idle"]);
    assert.match(app.asked[1].text, /"previousDecision":\{"action":"work".*"A worker has it\."\}\}\}$/);
    assert.deepEqual([app.done, app.statuses()], [[], []]);
  });

  it("lets work through if workCheck throws or hangs, and knows a repeat without it", async () => {
    const asked = gate();
    const checks = [() => Promise.reject(new Error("Down.")), () => (asked.open(), never)];
    const app = start([work("One."), work("Two."), work("one")], { workCheck: () => checks.shift()() });
    assert.match((await app.step()).admission.reason, /let through.*Down/);
    const second = app.step();
    await asked.until;
    await app.tick(2 * MINUTE);
    await second;
    assert.equal((await app.step()).admission.covered, true);
    assert.deepEqual(app.done, ["work One.", "work Two."]);
  });

  it("has a message rewritten for messageCheck's violations, twice at most", async () => {
    const messageCheck = ({ text }) => (text.includes("!") ? ["No exclamation marks."] : []);
    const loud = { action: "ask", text: "Why!" };
    const app = start([share("chat", "Hey!"), share("chat", "Hello."), work("Go!"), loud, loud, loud], {
      messageCheck,
    });
    await app.step();
    assert.match(app.asked[1].text, /Rewrite it.*"Hey!".*No exclamation marks/s);
    await app.step();
    assert.match((await app.step()).error, /After 2 rewrites/);
    assert.deepEqual([app.done, app.asked.length], [["share Hello.", "work Go!"], 6]);
  });

  it("takes the effort from decisionReasoning, or else leaves it to the model", async () => {
    const answers = [
      ({ observations }) => ({ reasoning: observations.length ? "high" : "low" }),
      () => undefined,
      () => assert.fail(),
      () => ({ reasoning: "much" }),
    ];
    const app = start(wait, { decisionReasoning: (input) => answers.shift()(input) });
    while (answers.length) await app.step();
    assert.deepEqual(
      app.asked.map(({ effort }) => effort),
      ["high", "default", "default", "default"],
    );
  });

  it("counts a reply that does not parse as a failure, and never as an action", async () => {
    const replies = ["I would work.", '{"action": "work"}', '{"action": "deploy", "text": "x"}', '{"action": "learn"}'];
    const app = start([...replies, work()], { handlers: { learn: undefined } });
    await app.observe();
    for (const [index] of replies.entries()) {
      assert.match((await app.tick(index && 1)).error, /no usable decision/);
      assert.equal((await app.tick(2 ** index * MINUTE - 1)).status, "backoff");
    }
    assert.deepEqual([app.saved.decisionFailures, app.saved.budget.spent, app.done], [4, 4000, []]);
    assert.doesNotMatch(app.asked[0].system, /- learn/);
    await app.tick(1).then(() => app.initiative.idle());
    assert.deepEqual([app.saved.decisionFailures, app.saved.lastError, app.done.length], [0, null, 1]);
  });

  it("has a time limit and a back-off for decisions, and others for actions", async () => {
    const [asked, started] = [gate(), gate()];
    const obeys = (_, { signal }) =>
      new Promise((_, reject) => (started.open(), signal.addEventListener("abort", reject)));
    const app = start([() => (asked.open(), never), work(), share("inbox")], {
      handlers: { work: obeys },
      policy: { decisionTimeoutMs: 20_000, actionTimeoutMs: HOUR, cooldownMs: 0 },
    });
    const slow = app.step();
    await asked.until;
    await app.tick(20_000);
    assert.deepEqual([(await slow).error, app.asked[0].signal.aborted], ["Timed out after 20 s.", true]);
    assert.deepEqual([app.saved.decisionFailures, app.saved.actionFailures], [1, 0]);

    await app.tick(MINUTE);
    await started.until;
    await app.tick(HOUR).then(() => app.initiative.idle());
    assert.deepEqual([app.saved.decisionFailures, app.saved.actionFailures], [0, 1]);
    await app.observe();
    assert.deepEqual([(await app.tick()).status, app.statuses()], ["decided", ["failed", "queued"]]);
    await app.tick(MINUTE).then(() => app.initiative.idle());
    assert.deepEqual(app.statuses(), ["failed", "completed"]);
  });

  for (const outcome of ["completed", "not_executed", "cancelled"]) {
    it(`isolates a handler that ignores cancellation, until a person marks it ${outcome}`, async () => {
      const [stubborn, stop] = [gate(), new AbortController()];
      let calls = 0;
      const app = start(work(), { handlers: { work: () => (calls++, stubborn.until) } });
      await app.observe().then(() => app.tick(0, { signal: stop.signal }));
      stop.abort();
      await app.tick(1000).then(() => app.initiative.idle());
      stubborn.open({ summary: "Done after all.", tokens: 1 });
      await app.step();
      assert.deepEqual([app.statuses(), calls, app.saved.actions[0].tokens], [["needs_review"], 1, 24_000]);

      const [{ id }] = app.saved.actions;
      await assert.rejects(app.initiative.resolveAction(id, "retry"), /The outcome/);
      await app.initiative.resolveAction(id, outcome);
      await assert.rejects(app.initiative.resolveAction(id, outcome), /needs no review/);
      assert.deepEqual([app.saved.actions[0].status, calls], [outcome, 1]);
    });
  }

  it("does not run again what was running when its process ended", async () => {
    const first = start([work()], { handlers: { work: () => never }, policy: { cancelGraceMs: 0 } });
    await first.observe().then(() => first.tick());
    const second = start([], { state: first.saved });
    await second.tick(DAY);
    assert.deepEqual(
      [second.statuses(), second.done, await second.observe()],
      [["needs_review"], [], { accepted: false }],
    );
    await first.tick(DAY).then(() => first.initiative.idle());
  });

  it("runs nothing while saveState fails, and loses nothing", async () => {
    const failing = (reply) => () => ((app.isDiskFull = true), reply);
    const app = start([failing(work("One.")), work("Two.")], {
      handlers: { work: ({ text }) => failing(app.done.push(text))() },
    });
    await app.observe();
    app.isDiskFull = true;
    await assert.rejects(app.observe(), /disk is full/);
    assert.deepEqual([await app.tick(), app.asked.length], [{ status: "failed", error: "The disk is full." }, 0]);
    assert.equal(app.initiative.state.lastError, "The disk is full.");
    for (const done of [[], ["Two."]]) {
      app.isDiskFull = false;
      await app.tick(HOUR).then(() => app.initiative.idle());
      assert.deepEqual(app.done, done);
    }
    app.isDiskFull = false;
    await app.tick();
    assert.deepEqual([app.saved.actions.map(({ status }) => status), app.saved.budget.spent], [["completed"], 26_000]);
  });

  it("trims its history only after archiveHistory has succeeded, and never without one", async () => {
    const [archived, replies] = [[], () => share("inbox", crypto.randomUUID())];
    let isDown = true;
    const archiveHistory = async (history) => (isDown ? assert.fail("The archive is down.") : archived.push(history));
    const [app, plain] = [
      start(replies, { archiveHistory, policy: { maxHistory: 4 } }),
      start(replies, { policy: { maxHistory: 4 } }),
    ];
    for (let steps = 0; steps < 25; steps++) await Promise.all([app.step(), plain.step()]);
    for (const { saved } of [app, plain]) assert.deepEqual([saved.actions.length, saved.seenEventIds.length], [25, 25]);
    isDown = false;
    await app.tick(DAY);
    assert.deepEqual([...archived[0].actions, ...app.saved.actions].length, 25);
    assert.deepEqual([...archived[0].seenEventIds, ...app.saved.seenEventIds], plain.saved.seenEventIds);
    assert.deepEqual([app.saved.actions.length, app.saved.seenEventIds.length], [2, 10]);
  });

  it("keeps a month within its budget and its state bounded, and asks nothing while nothing happens", async () => {
    let seed = Number(process.env.SEED ?? 1);
    const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
    const [archivedIds, spent] = [new Set(), []];
    const pay = (tokens) =>
      (spent[Math.floor(app.saved.budget.since / HOUR)] =
        (spent[Math.floor(app.saved.budget.since / HOUR)] ?? 0) + tokens);
    const replies = () => (
      pay(1000),
      [
        wait,
        wait,
        work(`Task ${below(1e6)}`),
        share("chat", `News ${below(1e6)}`),
        share("digest", `Note ${below(1e6)}`),
      ][below(5)]
    );
    const app = start(replies, {
      policy: { tokenBudget: 25_000, budgetWindowMs: DAY, workBudgetTokens: 8000, notificationMuted: true },
      handlers: { work: () => (pay(5000), { tokens: 5000 }) },
      archiveHistory: ({ seenEventIds }) => seenEventIds.forEach((id) => archivedIds.add(id)),
      isArchived: (id) => archivedIds.has(id),
      onEvent: undefined,
    });
    const sizes = [];
    for (let day = 0; day < 30; day++) {
      for (let half = 0; half < 48; half++) {
        const [asked, isQuiet] = [app.asked.length, !app.saved?.observations.length];
        const news = day % 7 < 5 && half >= 18 && half < 36 ? below(5) : 0;
        for (let index = 0; index < news; index++) await app.observe(`A change to file ${below(100)}.`);
        await app.tick(HOUR / 2).then(() => app.initiative.idle());
        if (isQuiet && !news) assert.equal(app.asked.length, asked);
      }
      sizes.push(JSON.stringify(app.saved).length);
    }
    assert.ok(app.lastId > 700 && app.asked.length > 100, `${app.lastId} observations, ${app.asked.length} decisions`);
    assert.ok(Math.max(...sizes) < 50_000, sizes.join());
    assert.ok(
      spent.every((tokens) => tokens <= 25_000) && spent.some((tokens) => tokens > 20_000),
      spent.filter(Boolean).join(),
    );
    assert.deepEqual(await app.initiative.observe({ id: "event-1", summary: "Again." }), { accepted: false });
  });
});
