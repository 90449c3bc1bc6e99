import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { callTools, resultsOf, say, startTiller } from "../support/tiller";
import { bash, edit, read, startWork, write } from "../support/work";

const lookUp = (what, more) => ["LookUp", { what, ...more }];

/** `told` runs a turn, and returns all that the model has heard in it. An error may come with any result, or at the end. */
async function startTrusted(options) {
  const app = await startWork(options);
  await app.request("folder/trust", { cwd: app.project, trusted: true });
  async function told(...calls) {
    const heard = app.model.requests.at(-1)?.messages.length ?? 0;
    await app.act(...calls);
    const messages = app.model.requests.at(-1).messages.slice(heard);
    return messages.flatMap(({ role, text }) => (role === "tool" || text.includes('"news"') ? text : [])).join("\n");
  }
  return { ...app, told };
}

/** The processes beneath `pid` whose command line matches. */
function processesOf(pid: number, pattern: RegExp) {
  const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).trim().split("\n");
  const table = rows.map((row) => /^\s*(\d+)\s+(\d+) (.*)/.exec(row) ?? []);
  const tree = new Set([String(pid)]);
  for (const parent of tree) for (const [, own, ownParent] of table) if (ownParent === parent) tree.add(own);
  return table.flatMap(([, own, , args]) => (tree.has(own) && pattern.test(args) ? Number(own) : []));
}

describe("language servers", () => {
  it("check TypeScript in a worktree with nothing installed, and report only what the edits have broken", async () => {
    const filler = Array.from({ length: 45 }, (_, index) => [`src/filler/${index}.ts`, `export const n = ${index};\n`]);
    const files = {
      ...Object.fromEntries(filler),
      "package.json": JSON.stringify({ dependencies: { express: "5" } }),
      "tsconfig.json": JSON.stringify({ compilerOptions: { strict: true, lib: ["es2022"] } }),
      ".tillerignore": "src/private/\n",
      "src/private/key.ts": 'export const key = "hunter2";\n',
      "src/price.ts": 'export function price(count: number) {\n  return count * 2;\n}\nconst old: number = "old";\n',
      "src/index.ts": 'export * from "./price";\n',
      "src/cart.ts": 'import { price } from "./index";\nexport const total: number = price(1);\n',
    };
    await using app = await startTrusted({ files, git: true, session: { autoWorktree: true } });

    const broken = await app.told(
      edit(
        "src/price.ts",
        "export function price(count: number)",
        "\nexport function price(count: number, tax: number)",
      ),
    );
    assert.match(broken, /new problems:\nsrc\/cart.ts:2 error: Expected 2 arguments, but got 1\.(\n|$)/);
    assert.doesNotMatch(broken, /price.ts:\d/);

    const server =
      'import express from "express";\nimport "node:fs";\nexpress().get("/", (request) => console.log(process.pid, request));\n';
    const mended = await app.told(
      write("src/server.ts", server),
      edit("src/cart.ts", "price(1)", "price(1, rate)"),
      edit("src/cart.ts", "export const", "const rate = 2;\nexport const"),
    );
    assert.doesNotMatch(mended, /problems/);

    const generated = await app.told(
      bash("echo 'export const made = 1;' > src/made.ts; echo 'export const n = true;' > src/filler/0.ts"),
      write(
        "src/use.ts",
        'import { made } from "./made";\nimport { n } from "./filler/0";\nimport { key } from "./private/key";\nexport const sum: 0 = key;\nmade + n;\n',
      ),
    );
    assert.match(generated, /use.ts:5 error: Operator '\+' cannot be applied to types 'number' and 'boolean'/);
    assert.doesNotMatch(generated, /hunter2|private|\.\/made/);

    const deleted = await app.told([
      "apply_patch",
      { input: "*** Begin Patch\n*** Delete File: src/index.ts\n*** End Patch" },
    ]);
    assert.match(deleted, /src\/cart.ts:1 error: Cannot find module '.\/index'/);

    const [pid] = processesOf(app.pid, /cli\.mjs --stdio$/);
    await app.request("diff/discard", app.sure);
    await app.request("session/archive", { sessionId: app.sessionId });
    await app.ended(pid ?? assert.fail("No server has run."));
  });

  it("look up and rename in JavaScript that has no configuration, with one approval", async () => {
    const price =
      "\uFEFF// 😀\r\n/* 😀 */ export function price(count) {\r\n  const local = 2;\r\n  return count * local;\r\n}\r\n";
    const files = {
      "price.js": price,
      "cart.js":
        'import { price } from "./price.js";\nexport class Cart {\n  total() {\n    return price(1);\n  }\n}\n',
      "shop/till.js": 'import { price } from "../price.js";\nexport const till = { price };\n',
      "other.js": "export const price = 3;\n",
    };
    const use = { file_path: "cart.js", line: 4, symbol: "price" };
    await using app = await startTiller({
      files,
      model: [
        callTools(
          lookUp("definition", use),
          lookUp("references", use),
          lookUp("symbols", { file_path: "cart.js" }),
          lookUp("symbols", { symbol: "tota" }),
          lookUp("references", { ...use, line: 2 }),
        ),
        callTools(lookUp("rename", { ...use, new_name: "cost" })),
        say("Done."),
      ],
    });
    await app.request("folder/trust", { cwd: app.project, trusted: true });
    await (await app.openSession({ permissionMode: "default" })).start("go");
    const { subject, diff } = await app.answer("allow");
    await app.nextEvent("turn.ended");
    const results = app.model.requests[2].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    assert.equal(results[0], "price.js:2:/* 😀 */ export function price(count) {");
    assert.deepEqual(results[1].match(/^[^:]+:\d/gm), [
      "cart.js:1",
      "cart.js:4",
      "price.js:2",
      "shop/till.js:1",
      "shop/till.js:2",
    ]);
    assert.match(results[2], /^2-6 class Cart\n {2}3-5 method total$/m);
    assert.equal(results[3], "cart.js:3-5 method total");
    assert.match(results[4], /not on line 2 of cart.js, but on: 1, 4/);
    assert.deepEqual([subject, diff.files.length], ["cart.js, price.js, shop/till.js", 3]);
    assert.equal(app.readFile("price.js"), price.replace("price", "cost"));
    assert.equal(
      app.readFile("shop/till.js"),
      'import { cost } from "../price.js";\nexport const till = { price: cost };\n',
    );
    assert.match(results[5], /old name is still at.*other.js:1:export const price/s);
  });

  it("pass over a comment and a string that name the symbol first, when no line is given", async () => {
    const text = '/** Call price(1). */\nconst label = "price";\nexport function price() {}\nprice();\n';
    await using app = await startTrusted({ files: { "a.ts": text } });
    const use = { file_path: "a.ts", symbol: "price" };
    assert.equal(await app.told(lookUp("references", use)), "a.ts:3:export function price() {}\na.ts:4:price();");
    await app.told(lookUp("rename", { ...use, new_name: "cost" }));
    assert.equal(app.readFile("a.ts"), text.replaceAll("price()", "cost()"));
  });

  it("do not start in a folder that is not trusted, where JSON and YAML are still checked", async () => {
    const fine = {
      "tsconfig.build.json": '{\n  // Why.\n  "a": [1,],\n}\n',
      "empty.json": "",
      "k8s.yaml": "a: 1\n---\na: !Ref b\nc: &c { d: 1 }\ne:\n  <<: *c\n  <<: *c\nf: !!python/name:x\n",
      "chart.yaml": "{{- if .Values.on }}\na: {{ .Values.a | quote }}\n  b: 1\n{{- end }}\n",
      "template.json": '{ "port": {{ port }}, "n": ${N} }\n',
      "a.ts": 'const a: number = "a";\n',
    };
    const files = {
      "old.json": "{ a: 1 }",
      "commented.json": '// Note.\n{ "a": 1 }\n',
      "ci.yml": "a: ${{ b }}\nc:\n  d: 1\n",
    };
    await using app = await resultsOf(
      { files },
      lookUp("symbols", { file_path: "old.json" }),
      ...Object.entries(fine).map(([name, text]) => write(name, text)),
      lookUp("symbols", { file_path: "a.ts" }),
      edit("old.json", "1", "2"),
      edit("commented.json", "1", '1 "b": 2'),
      edit("ci.yml", "d: 1", "d: 1\n  d: 2"),
      write("package.json", '{\n  "name": "shop",\n}\n'),
    );
    assert.match(app.results[0], /no language server here for .json files/);
    assert.match(app.results.at(-5), /only in a folder that the user has trusted/);
    assert.deepEqual(app.results.at(-1).split("\n").slice(2), [
      "commented.json:2 error: Invalid JSON: comma expected.",
      "ci.yml:4 error: Invalid YAML: Map keys must be unique.",
      "package.json:2 error: Invalid JSON: a comma before the closing bracket.",
    ]);
    assert.deepEqual(processesOf(app.pid, /cli\.mjs/), []);
  });

  it("leave a file to an editor that reports on it, even late", async () => {
    await using app = await startTrusted({ files: { "a.ts": "let a = 1;\n" } });
    let problems = [{ line: 1, severity: "warning", message: "old" }];
    await app.client.attachEditor({
      "editor/read": async () => ({}),
      async "editor/diagnostics"({ isChanged }) {
        if (isChanged)
          problems = [
            { line: 1, severity: "error", message: "quick" },
            { ...problems[0], line: 2 },
          ];
        return problems;
      },
    });
    app.plan(edit("a.ts", "1", "b"));
    app.plan(read("a.ts"));
    const turn = app.run("go");
    await app.nextEvent("tool.finished");
    problems = [...problems, { line: 3, severity: "error", message: "slow" }];
    await turn;
    assert.deepEqual(app.model.lastText().match(/a.ts:\d .*/g), ["a.ts:1 error: quick", "a.ts:3 error: slow"]);
    assert.deepEqual(processesOf(app.pid, /cli\.mjs/), []);
  });

  describe("that the project has installed", () => {
    const program = "node_modules/.bin/gopls";
    const script = readFileSync(join(import.meta.dirname, "../support/language-server.cjs"), "utf8");
    async function startWithServer(options = {}) {
      const files = {
        ".gitignore": "node_modules\n",
        "package.json": "{}",
        "a.go": "\n",
        [program]: `#!${process.execPath}\n${script}`,
      };
      const app = await startTrusted({ files, git: true, ...options });
      chmodSync(app.path(program), 0o755);
      return app;
    }

    it("tell the model of a late error before it finishes, but not of one that it has mended since", async () => {
      await using app = await startWithServer();
      const slow = (text) => `// hold ${app.path("go")}\n${text}\n`;
      app.model.follow([
        callTools(write("b.go", slow("BAD")), write("c.go", slow("BAD"))),
        callTools(edit("c.go", "BAD", "good")),
        () => (app.writeFile("go", ""), say("Done.")),
        say("I will leave it."),
      ]);
      await app.run("go");
      assert.deepEqual(app.model.lastText().match(/\w+.go:\d.*/g), ["b.go:2 error: BAD is not allowed"]);
      assert.match(app.model.lastUserText(), /only after your last step/);
    });

    it("give one sentence if they are missing or keep failing, and the turn goes on", async () => {
      await using app = await startWithServer({ env: { PATH: "/usr/bin:/bin" } });
      for (const name of ["clangd", "pyright-langserver"]) symlinkSync("gopls", app.path(`node_modules/.bin/${name}`));
      const orders = { "b.go": "crash", "b.c": "flood", "b.py": "garbage", "b.rs": "missing" };
      for (const again of ["", "again"])
        await app.act(...Object.entries(orders).map(([name, order]) => write(again + name, `// ${order}\n`)));
      assert.deepEqual(
        app.model
          .lastText()
          .match(/(?<=not checked for errors: ).*/g)
          .sort(),
        [
          "clangd sent far more than it was asked for.",
          "gopls ended unexpectedly, with code 3.",
          "pyright sent what is not the Language Server Protocol.",
          "rust-analyzer is not installed.",
        ],
      );
    });

    it("are shared by the sessions of a folder, and stay few however many worktrees there are", async () => {
      await using app = await startWithServer();
      const servers = () => processesOf(app.pid, /^\S+ \S+\/gopls$/).length;
      await app.act(write("b.go", "BAD\n"));
      await (await app.open()).act(write("c.go", "BAD\n"));
      assert.equal(servers(), 1);
      for (let index = 0; index < 5; index++) {
        await (await app.open({ autoWorktree: true })).act(write("d.go", "BAD\n"));
        assert.match(app.model.lastText(), /d.go:1 error: BAD/);
      }
      assert.equal(servers(), 4);
    });

    it("cannot write to the project, even in Bypass", async function () {
      if (process.platform === "win32") this.skip();
      await using app = await startWithServer();
      assert.match(await app.told(write("b.go", `// write ${app.path("planted")}\nBAD\n`)), /writing fails/);
    });
  });
});
