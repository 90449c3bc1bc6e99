import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { chmodSync, lstatSync, readFileSync, readlinkSync } from "node:fs";
import { relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import ignore from "ignore";
import { bash, MANY, startWork } from "../support/work";

/** Long names make an index large enough to be watched with few files. */
const FILLER = Object.fromEntries(
  Array.from({ length: 500 }, (_, index) => [`filler/${"x".repeat(240)}/${"y".repeat(240)}${index}`, ""]),
);
const listing = (folder) =>
  execFileSync("find", [folder, "-type", "f", "-printf", "%p %s %T@\n"]).toString().split("\n").sort();
const lastRecord = (app) => app.events.findLast(({ type }) => type === "files.changed");

/** What is really in a folder, in the form of a record. */
function imagesIn(folder) {
  const skipped = ["(", "-name", ".git", "-o", "-name", "filler", ")", "-prune", "-o"];
  const found = execFileSync("find", [folder, ...skipped, "!", "-type", "d", "-print"]);
  const paths = found.toString().trimEnd().split("\n");
  const images = paths.map((path) => {
    const stats = lstatSync(path);
    const bytes = stats.isFile() ? readFileSync(path) : readlinkSync(path);
    const mode = stats.isFile() ? (stats.mode & 0o100 ? "executable" : "file") : "link";
    return { id: hash("sha256", bytes), mode };
  });
  const rules = ignore().add(`${readFileSync(`${folder}/.gitignore`, "utf8")}\nnode_modules/`);
  return {
    paths,
    at: (path) => images[paths.indexOf(path)] ?? null,
    ignores: (path) => rules.ignores(relative(folder, path)),
  };
}

/** A server whose git notes each call. */
async function startCounting(files) {
  const git = execFileSync("which", ["git"]).toString().trim();
  const script = `#!/bin/sh\necho "$GIT_WORK_TREE $1" >> "$HOME/git-calls"\nexec ${git} "$@"\n`;
  const env = { PATH: `../bin:${process.env.PATH}` };
  const app = await startWork({ files: { ...files, "../bin/git": script }, env });
  chmodSync(app.path("../bin/git"), 0o755);
  const calls = () => readFileSync(`${app.env.HOME}/git-calls`, "utf8").split("\n");
  return { ...app, walks: () => calls().filter((call) => call === `${app.project} diff-files`).length };
}

describe("checkpoints in a large folder", () => {
  it("stop walking it, and still keep what the user wrote between two commands", async () => {
    await using app = await startCounting({ ...FILLER, "src/a": "a\n", "src/b": "b\n", ".gitignore": "dist/\n" });
    await app.act(bash("make"));
    await app.act(bash("make"));
    const walks = app.walks();
    app.writeFile("src/a", "mine\n");
    app.writeFile("notes/deep/mine", "mine\n");
    await app.act(bash("echo x > src/a; mv notes kept; mkdir -p dist new/er; touch dist/out new/er/c; rm src/b"));
    await app.act(bash("echo x > kept/deep/mine"));
    assert.deepEqual((await app.restore(2)).restored.sort(), [
      "kept/deep/mine",
      "new/er/c",
      "notes/deep/mine",
      "src/a",
      "src/b",
    ]);
    assert.deepEqual(
      ["src/a", "src/b", "notes/deep/mine"].map((name) => app.readFile(name)),
      ["mine\n", "b\n", "mine\n"],
    );
    assert.equal(app.walks(), walks);
  });

  it("miss nothing when the system's queue of events overflows", async () => {
    await using app = await startWork({ files: { ...FILLER, a: "a" } });
    await app.act(bash("make"));
    await app.act(bash("make"));
    const events = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
    process.kill(app.pid, "SIGSTOP");
    for (let index = 0; index <= events; index++) app.writeFile(`noise${index % 2}`, "x");
    app.writeFile("a", "mine");
    process.kill(app.pid, "SIGCONT");
    await app.act(bash("echo x > a"));
    await app.restore(-1);
    assert.equal(app.readFile("a"), "mine");
  });

  it("record just what each command changed, as in a small one, whatever the user and the agent do", async () => {
    const seeds = { "a/a": "1", "a/b/a": "2", b: "3", "out/a": "4", ".gitignore": "out/\n*.log\n!a/a.log\n", ...MANY };
    const twins = Object.entries(seeds).map(([name, text]) => [`../small/${name}`, text]);
    await using app = await startCounting({ ...FILLER, ...seeds, ...Object.fromEntries(twins) });
    const sessions = [app, await app.open({ cwd: app.path("../small") })];

    const name = fc.constantFrom("a", "a", "b", "out", "a.log", ":c *", "node_modules");
    const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => `'./${names.join("/")}'`);
    const write = fc.tuple(path, fc.nat()).map(([to, n]) => `mkdir -p "$(dirname ${to})"; echo ${n} > ${to}`);
    const move = fc.tuple(path, path).map(([from, to]) => `mv -T ${from} ${to}`);
    const act = (verb) => path.map((to) => `${verb} ${to}`);
    const rare = fc.oneof(
      ...["touch", "chmod +x", "mkdir -p", "ln -sT ../many", "git init -q"].map(act),
      fc.constantFrom("b", "out/").map((rule) => `echo ${rule} > .gitignore`),
    );
    const script = fc.array(fc.oneof(write, write, move, act("rm -rf"), rare), { minLength: 1, maxLength: 4 });
    const rounds = fc.sample(fc.tuple(script, script), {
      seed: Number(process.env.SEED ?? 1),
      numRuns: Number(process.env.ROUNDS ?? 25),
    });

    let recorded = 0;
    for (const [mine, theirs] of [[["true"], ["make"]], ...rounds])
      for (const { workDir, act } of sessions) {
        const story = `In ${workDir}\nThe user: ${mine.join("; ")}\nThe agent: ${theirs.join("; ")}`;
        spawnSync("bash", ["-c", mine.join("; ")], { cwd: workDir, env: app.env });
        const before = imagesIn(workDir);
        await act(bash(`${theirs.join("; ")}; touch many/0`));
        const after = imagesIn(workDir);

        const { changes: attributed, unattributed = [], uncovered } = lastRecord(app);
        const changes = [...attributed, ...unattributed].filter(({ path }) => !path.includes("/.git/"));
        const plain = (image) => image && { id: image.id, mode: image.mode };
        for (const { path, ...sides } of changes)
          assert.deepEqual(
            { before: plain(sides.before), after: plain(sides.after) },
            { before: before.at(path), after: after.at(path) },
            `${story}\n${path}`,
          );
        const told = [...changes.map(({ path }) => path), ...uncovered.map(({ subject }) => subject)];
        const missed = [...before.paths, ...after.paths]
          .filter((path) => !isDeepStrictEqual(before.at(path), after.at(path)) && !told.includes(path))
          .filter((path) => !before.ignores(path) && !after.ignores(path));
        assert.deepEqual(missed, [], story);
        recorded += changes.length;
      }
    assert.ok(recorded > rounds.length && app.walks() < rounds.length, `${recorded} changes, ${app.walks()} walks`);
  });

  it("cover a repository that is too much to copy from its own objects, byte for byte, and leave it untouched", async () => {
    const big = Object.fromEntries(Array.from({ length: 70 }, (_, index) => [`big/${index}`, randomBytes(30_000)]));
    await using app = await startWork({
      files: { ...big, ".gitattributes": "*.txt text eol=crlf\n", "crlf.txt": "a\r\n", edited: "old", same: "same" },
      git: true,
      settings: { checkpoints: { quotaMegabytes: 2 } },
    });
    app.writeFile("edited", "mine");
    app.writeFile("untracked", "mine too");
    const repository = listing(app.path(".git"));
    await app.act(bash("sh -c 'rm crlf.txt edited same untracked'"));
    assert.deepEqual((await app.restore(0)).uncovered, []);
    assert.deepEqual(
      ["crlf.txt", "edited", "same", "untracked"].map((name) => app.readFile(name)),
      ["a\r\n", "mine", "same", "mine too"],
    );
    assert.deepEqual(listing(app.path(".git")), repository);

    const turn = app.act(bash("rm -rf .git; sh -c 'rm $0' big/0"));
    assert.match((await app.answer("allow")).reason, /could not bring back.*\.git\/objects/);
    await turn;
    assert.match(lastRecord(app).uncovered[0].reason, /snapshot has lost big\/0/);
    await app.act(bash("rm big/1"));
    assert.match(lastRecord(app).uncovered[0].reason, /too much for the quota/);
  });
});
