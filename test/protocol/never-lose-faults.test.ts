// Random stories of the agent's work, the user's edits and decisions, and a disk that fails. After every step, each line
// that the user wrote is in place or is brought back by the way that the manual gives, and what was reported is so.
// `SEED=1 RUNS=1000` runs more of them.

import fc from "fast-check";
import assert from "node:assert/strict";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KILLED, startOnFaultyDisk } from "../support/disk-faults";
import { countOfRuns } from "../support/runs";
import { bash, edit, lines, write } from "../support/work";

/** Two tracked files, of which one gets a second hard link, a new one, and two ignored ones. */
const FILES = ["a.txt", "linked.txt", "notes/new.txt", "local.cfg", "data/rows.csv"];
const START = { "a.txt": lines(), "linked.txt": lines(), ".gitignore": "local.cfg\ndata/\n" };
const COMMANDS = {
  append: (file, line) => `mkdir -p ${dirname(file)} && echo '${line}' >> ${file}`,
  overwrite: (file, line) => `mkdir -p ${dirname(file)} && echo '${line}' > ${file}`,
  remove: (file) => `rm -rf ${file.split("/")[0]}`,
  clean: () => "git clean -fdxq",
  reset: () => "git reset -q --hard",
};

const file = fc.constantFrom(...FILES);
const fault = fc.oneof(
  { weight: 5, arbitrary: fc.constant(undefined) },
  { weight: 4, arbitrary: fc.record({ kind: fc.constantFrom("short", "full", "error"), count: fc.nat(9) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("full"), count: fc.nat(400) }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("kill"), count: fc.nat(9) }) },
);
const userEdit = fc.record({ user: file, line: fc.nat(20), isInWorktree: fc.boolean() });
const agentTurn = fc.record({ agent: fc.constantFrom("Edit", "Write", ...Object.keys(COMMANDS)), file, fault });
const decision = fc.record({
  decide: fc.constantFrom("apply", "apply", "discard", "undo", "rewind", "rewind", "archive"),
  pick: fc.nat(),
  fault,
});
const some = (arbitrary, minLength, maxLength) => fc.array(arbitrary, { minLength, maxLength });
const round = fc.tuple(some(userEdit, 1, 3), some(agentTurn, 1, 2), some(userEdit, 0, 2), some(decision, 1, 2));
const story = fc.record({ hasWorktree: fc.boolean(), steps: some(round, 1, 2).map((rounds) => rounds.flat(2)) });

const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);
const filesIn = (folder) => Object.fromEntries(FILES.map((name) => [name, read(join(folder, name))]));
const allUnder = (folder) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true }).filter(
        (name) => !/^\.git(\/|$)/.test(name) && statSync(join(folder, name)).isFile(),
      )
    : [];
const marked = (files, mark) =>
  Object.values(files).flatMap((text) => text?.match(new RegExp(`^${mark} \\d+$`, "gm")) ?? []);

describe("whatever the agent, the user and the disk do", () => {
  it("no line of the user's is lost for good, and no failure is reported as a success", async function () {
    const numRuns = countOfRuns({ sample: 20, long: 200 });
    this.timeout(60_000 + numRuns * 15_000);
    await using app = await startOnFaultyDisk({ files: START, git: true });
    const request = (method, params) => app.server.request(method, params);
    const seen = { steps: 0, kills: 0, refusals: 0, broughtBack: 0 };
    let serial = 0;

    async function play({ hasWorktree, steps }) {
      rmSync(join(app.base, "second-name"), { force: true });
      app.git("reset", "--quiet", "--hard");
      app.git("clean", "-fdxq");
      linkSync(app.path("linked.txt"), join(app.base, "second-name"));
      const params = { cwd: app.project, permissionMode: "bypassPermissions", autoWorktree: hasWorktree };
      const { sessionId, workDir } = await request("session/create", params);
      const sure = { sessionId, confirm: true };
      const state = () => ({ project: filesIn(app.project), work: filesIn(workDir) });
      const ownLines = ({ project, work }) => [...marked(project, "mine"), ...marked(work, "mine there")];
      const checkpoints = () => request("checkpoint/list", { sessionId });
      const restore = (checkpointId) => request("checkpoint/restore", { checkpointId, scope: "files", confirm: true });
      const waiting = async () => (await request("diff/get", { sessionId })).files;
      const count = async (type) =>
        (await request("session/events", { sessionId, limit: 500 })).events.filter((event) => event.type === type)
          .length;

      /** Runs a step under its fault, and opens the review as a user would after a crash. */
      async function attempt(step, work) {
        const outcome = await app.withFault(step.fault, work);
        if (outcome === KILLED) await waiting();
        seen.kills += Number(outcome === KILLED);
        seen.refusals += Number(outcome.error !== undefined);
        if (outcome.error)
          assert.match(outcome.error.kind, /^(conflict|notFound|storageFailed)$/, outcome.error.message);
        return outcome;
      }

      async function requireWayBack(before, wayBack) {
        const lost = () => ownLines(before).filter((line) => !ownLines(state()).includes(line));
        if (!lost().length) return undefined;
        const result = await wayBack();
        assert.deepEqual(lost(), []);
        seen.broughtBack++;
        return result;
      }

      function userEdits({ user: name, line, isInWorktree }) {
        const isThere = hasWorktree && isInWorktree;
        const path = join(isThere ? workDir : app.project, name);
        const text = (read(path) ?? "").split(/(?<=\n)/);
        text.splice(line % (text.length + 1), 0, `mine ${isThere ? "there " : ""}${++serial}\n`);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text.join(""));
      }

      async function agentActs(step) {
        const { agent, file: name } = step;
        const before = state();
        const old = before.work[name];
        const line = `agent ${++serial}`;
        const isTool = !COMMANDS[agent];
        const wanted = agent === "Edit" && old ? `${line}\n${old}` : `${line}\n`;
        const change = agent === "Edit" && old ? edit(name, old, wanted) : write(name, wanted);
        const kill = step.fault?.kind === "kill" ? `; kill -9 ${app.server.pid}` : "";
        const calls = isTool ? [["Read", { file_path: name }], change] : [bash(COMMANDS[agent](name, line) + kill)];
        const outcome = await attempt(step, () => app.act(sessionId, ...calls));
        if (isTool) {
          const possible = outcome === KILLED ? [old, wanted] : [outcome.result[1].status === "ok" ? wanted : old];
          assert.ok(possible.includes(state().work[name]), `${name} is not as its tool reported`);
        }
        const back = await requireWayBack(before, async () => restore((await checkpoints()).items.at(-1).checkpointId));
        if (back) await restore(back.undoCheckpointId);
      }

      async function userDecides(step) {
        const before = state();
        const { items } = await checkpoints();
        const { checkpointId } = items[step.pick % items.length];
        const { act, event, isDone, wayBack } = {
          apply: {
            act: () => request("diff/apply", sure),
            event: hasWorktree ? "changes.applied" : "changes.kept",
            isDone: async () => !(await waiting()).length,
            wayBack: () => request("diff/undo", sure),
          },
          discard: {
            act: () => request("diff/discard", sure),
            event: "changes.discarded",
            isDone: async () => !(await waiting()).length,
            wayBack: () => request("diff/undo", sure),
          },
          undo: {
            act: () => request("diff/undo", sure),
            event: "changes.undone",
            wayBack: () => request("diff/discard", sure),
          },
          rewind: {
            act: () => restore(checkpointId),
            event: "checkpoint.restored",
            isDone: async () => !(await request("checkpoint/preview", { checkpointId })).files.length,
            wayBack: async () => restore((await checkpoints()).undoCheckpointId),
          },
        }[step.decide];
        const earlier = step.fault?.kind === "kill" ? await count(event) : 0;
        const outcome = await attempt(step, act);
        const hasHappened = outcome === KILLED ? (await count(event)) > earlier : !outcome.error;
        if (!hasHappened) return assert.deepEqual(state(), before, `a ${step.decide} that failed changed files`);
        assert.ok((await isDone?.()) ?? true, `the ${step.decide} was reported and not done`);
        await requireWayBack(before, wayBack);
      }

      async function userArchives(step) {
        const before = state();
        const method = step.pick % 2 || !hasWorktree ? "session/archive" : "worktree/remove";
        const outcome = await app.withFault(step.fault, () =>
          request(method, method === "session/archive" ? { sessionId } : { ...sure, force: true }),
        );
        seen.kills += Number(outcome === KILLED);
        if (outcome === KILLED) await request("worktree/remove", { sessionId });
        assert.deepEqual(state().project, before.project);
        const inPlace = Object.values(state()).flatMap((files) => marked(files, "mine there"));
        const lost = marked(before.work, "mine there").filter((line) => !inPlace.includes(line));
        const trash = join(app.home, "trash");
        const kept = lost.length
          ? marked(
              allUnder(trash).map((name) => read(join(trash, name))),
              "mine there",
            )
          : [];
        assert.deepEqual(
          lost.filter((line) => !kept.includes(line)),
          [],
        );
        seen.broughtBack += Math.sign(lost.length);
      }

      for (const step of steps) {
        seen.steps++;
        if (step.decide === "archive") return userArchives(step);
        await (step.user ? userEdits(step) : step.agent ? agentActs(step) : userDecides(step));
      }
    }

    await fc.assert(fc.asyncProperty(story, play), {
      seed: Number(process.env.SEED ?? 18),
      numRuns,
      endOnFailure: true,
    });
    if (process.env.RUNS) console.log(seen);
    assert.ok(Object.values(seen).every(Boolean), JSON.stringify(seen));
  });
});
