import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { callTool, connect, say } from "../support/tiller";
import { createWorld } from "../support/world";

const files = {
  ".gitignore": "gen/*\nnode_modules/\n*.log\ndist/\n.env\n",
  ".ignore": "vendor\n",
  ".env": "TOKEN=hush-hush\n",
  "src/a.js": "needle\nfirst(\n  second)\n",
  "src/a.test.js": "needle\n",
  "src/app/[id]/page.tsx": "page\n",
  "src/components/button.tsx": "button\n",
  "src/stray.js": "stray\0marker\n",
  "vendor/lib.js": "vendored\n",
  "gen/made.js": "generated\n",
  "gen/kept.js": "generated\n",
  "logs/run.log": "crashed\n",
  "node_modules/dep/index.js": "dependency\n",
  "packages/ui/dist/out.js": "built\n",
  "cafe\u0301.md": "accent\n",
};

async function searcher(prepare) {
  const world = await createWorld({ git: true, files });
  prepare?.(world, (command) => execSync(command, { cwd: world.project, env: world.env }));
  const app = { ...world, ...(await connect(world)) };
  const session = await app.openSession();
  async function call(name, input) {
    app.model.follow([callTool(name, input), say("Done.")]);
    await session.run("go");
    return app.model.lastToolResult();
  }
  return { ...app, grep: (input) => call("Grep", input), glob: (input) => call("Glob", input) };
}

describe("a search", () => {
  let app: Awaited<ReturnType<typeof searcher>>;
  beforeEach(async () => {
    app = await searcher((world, sh) => {
      world.writeFile("../.gitignore", "*\n");
      world.writeFile("../outside/far.js", "distant\n");
      symlinkSync("../outside", world.path("linked"));
      symlinkSync("../../outside/far.js", world.path("gen/link.js"));
      mkdirSync(world.path("src/empty"));
      sh("git init -q .. && git add -f gen/kept.js gen/link.js");
    });
  });

  it("finds what git tracks, whatever an ignore file in or above the repository says", async () => {
    assert.equal(await app.grep({ pattern: "needle" }), "src/a.js:1:needle\nsrc/a.test.js:1:needle");
    assert.equal(
      await app.grep({ pattern: "generated|vendored" }),
      "gen/kept.js:1:generated\nvendor/lib.js:1:vendored",
    );
    const { paths } = await app.request("file/search", { cwd: app.project, query: "kept" });
    assert.deepEqual(paths, ["gen/kept.js"]);
  });

  it("looks in the ignored files that the call names", async () => {
    assert.equal(await app.grep({ pattern: "gener", path: "gen" }), "gen/kept.js:1:generated\ngen/made.js:1:generated");
    assert.equal(await app.grep({ pattern: "crashed", path: "logs" }), "logs/run.log:1:crashed");
    assert.equal(await app.grep({ pattern: "crashed", glob: "*.log" }), "logs/run.log:1:crashed");
    assert.equal(await app.glob({ pattern: "node_modules/dep/**" }), "node_modules/dep/index.js");
    assert.equal(await app.glob({ pattern: "**/dist/*.js" }), "packages/ui/dist/out.js");
  });

  it("says what it has skipped and why, when it finds nothing", async () => {
    assert.equal(
      await app.grep({ pattern: "dependency|distant|hush" }),
      [
        "Nothing found.",
        "Skipped, as git ignores them (give one as `path` to search it): node_modules/, gen/made.js, logs/run.log, packages/ui/dist/",
        "Skipped, as they are links (give one as `path` to search it): linked/",
        "Secret and restricted files are never searched.",
      ].join("\n"),
    );
    assert.match(await app.grep({ pattern: "marker" }), /^Only binary files match: src\/stray\.js\n/);
    assert.match(await app.grep({ pattern: "needle\\|page" }), /For alternatives/);
    assert.match(await app.grep({ pattern: "(" }), /regex/);
  });

  it("takes patterns and globs as models write them", async () => {
    assert.equal(await app.grep({ pattern: "first\\(\\n\\s+second" }), "src/a.js:2:first(\nsrc/a.js:3:  second)");
    assert.equal(await app.grep({ pattern: "(?<=first)\\(" }), "src/a.js:2:first(");
    assert.equal(await app.grep({ pattern: "needle", glob: "*.js,!*.test.js" }), "src/a.js:1:needle");
    assert.equal(
      await app.grep({ pattern: "page|button", glob: "*.css *.tsx", path: "src/app" }),
      "src/app/[id]/page.tsx:1:page",
    );
    for (const input of [
      { pattern: "src/**/page.tsx", path: "src" },
      { path: "src/**/page.*" },
      { pattern: "./src/app/[id]/*.tsx" },
      { pattern: "src\\app\\**\\*.tsx" },
      { pattern: `${app.project}/src/app/**/*.{tsx,jsx}` },
    ])
      assert.equal(await app.glob(input), "src/app/[id]/page.tsx", JSON.stringify(input));
    const names = { pattern: "needle|TOKEN", glob: "*.test.js,.env", output_mode: "files_with_matches" };
    assert.equal(await app.grep(names), "src/a.test.js");
    assert.equal(await app.glob({ pattern: "src/a.js" }), "src/a.js");
    assert.equal(await app.glob({ pattern: "caf\u00e9.md" }), "cafe\u0301.md");
    assert.equal(await app.glob({ pattern: "**/components" }), "src/components/");
  });

  it("lists a folder, with its subfolders", async () => {
    const listing = "src/app/\nsrc/components/\nsrc/empty/\nsrc/a.js\nsrc/a.test.js\nsrc/stray.js";
    for (const input of [{ path: "src" }, { pattern: "src/*" }, { pattern: "src/" }, { pattern: "*", path: "src" }])
      assert.equal(await app.glob(input), listing, JSON.stringify(input));
    assert.match(await app.glob({}), /^gen\/\nlogs\/\nnode_modules\/\n[^]*\nlinked\n\(Secret and restricted/);
  });

  it("sees unsaved edits, and does without them where an editor cannot list them", async () => {
    await app.client.attachEditor({});
    assert.equal(await app.grep({ pattern: "vendored" }), "vendor/lib.js:1:vendored");
    const unsaved = {
      [app.path("src/a.js")]: "typed\n",
      [app.path("src/new.js")]: "\ntyped\n",
      [app.path(".env")]: "typed",
    };
    await app.client.attachEditor({
      "editor/unsaved": async () => ({ paths: Object.keys(unsaved) }),
      "editor/read": async ({ path }) => (unsaved[path] ? { unsaved: { version: "1", text: unsaved[path] } } : {}),
    });
    assert.equal(
      await app.grep({ pattern: "typed|needle", type: "js" }),
      "src/a.js:1:typed\nsrc/a.test.js:1:needle\nsrc/new.js:2:typed\n(Searched with the user's unsaved edits: src/a.js, src/new.js)",
    );
    assert.match(await app.grep({ pattern: "typed", type: "py" }), /^Nothing found/);
    assert.equal(await app.glob({ pattern: "new.*" }), "src/new.js");
  });

  it("looks in a project that a repository above it ignores whole", async () => {
    await using inner = await searcher((world, sh) => {
      world.writeFile("../.gitignore", "*\n");
      sh("rm -rf .git && git init -q ..");
    });
    assert.equal(await inner.grep({ pattern: "button|dependency" }), "src/components/button.tsx:1:button");
  });
});
