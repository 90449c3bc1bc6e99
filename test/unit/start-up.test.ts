import { build } from "esbuild";
import assert from "node:assert/strict";
import { isBuiltin } from "node:module";

/** The modules that `tiller acp` loads on its way to a first model request. The server loads most of them dynamically. */
const LOADED_AT_START = [
  "app-server/bin.ts",
  "app-server/main.ts",
  "app-server/transports/acp/agent.ts",
  "app-server/core/agent/loop.ts",
  "app-server/core/sessions/inbox.ts",
  "app-server/core/tools/built-in.ts",
  "app-server/features/agents/delegation/tools.ts",
  "app-server/features/context/memory/tool.ts",
  "shared/protocol/session-methods.ts",
  "shared/protocol/command.ts",
  "shared/protocol/turn-methods.ts",
];

/** The first builds the schemas of every feature, and the second those of every setting. */
const HEAVY_MODULES = ["shared/features/index.ts", "app-server/platform/settings/schema.ts"];

/** Measure what a package adds to the benchmark's `start` row before you add it here. */
const PACKAGES_AT_START = ["diff", "kysely", "p-queue", "picomatch/posix", "vscode-jsonrpc/node", "zod"];

/** Maps each module and package that the entries import statically to the chain of imports that reaches it. */
async function staticImportsOf(entryPoints: string[]) {
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    packages: "external",
    platform: "node",
    loader: { ".md": "text" },
    outdir: "unwritten",
    write: false,
    metafile: true,
  });
  const chains = new Map(entryPoints.map((entry) => [entry, entry]));
  for (const [file, chain] of chains)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind === "import-statement" && !chains.has(path)) chains.set(path, `${chain} > ${path}`);
  const packages = [...chains.keys()].filter((path) => !metafile.inputs[path] && !isBuiltin(path));
  return { chains, packages, inputs: metafile.inputs };
}

describe("the server's start", () => {
  it("loads neither the whole protocol, nor the settings schema, nor a package that can wait", async () => {
    const { chains, packages } = await staticImportsOf(LOADED_AT_START);
    const unwanted = [...HEAVY_MODULES, ...packages.filter((name) => !PACKAGES_AT_START.includes(name))];
    const found = unwanted.flatMap((path) => chains.get(path) ?? []);
    assert.deepEqual(found, [], `Use "import type" or import() to break these chains:\n${found.join("\n")}`);
  });

  it("builds no feature's schemas, and loads nothing that starts a process, before a turn needs them", async () => {
    const { chains, inputs } = await staticImportsOf(["app-server/main.ts"]);
    const importsZod = (file: string) => inputs[file]?.imports.some(({ path }) => path === "zod");
    const withSchemas = [...chains.keys()].filter((file) => file.includes("features/") && importsZod(file));
    const found = [...withSchemas, "node:child_process"].flatMap((path) => chains.get(path) ?? []);
    assert.deepEqual(found, [], `Use import() to break these chains:\n${found.join("\n")}`);
  });

  it("is checked by a search that finds the heavy modules where they are imported", async () => {
    const { chains, packages } = await staticImportsOf([
      "shared/protocol/events.ts",
      "app-server/platform/settings/formats.ts",
    ]);
    for (const path of HEAVY_MODULES) assert.ok(chains.has(path), path);
    assert.ok(packages.includes("jsonc-parser"));
  });
});
