// Builds dist/: the server with its launcher and native parts, the SDK, the extension and its webviews.

import { rgPath } from "@vscode/ripgrep";
import * as esbuild from "esbuild";
import { execFile } from "node:child_process";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { buildStamp } from "./scripts/build-stamp.mjs";
import { copyNativeParts, ownTarget } from "./scripts/native-parts.mjs";
import { copyLibraryFiles, requireSideBundles, sideBundles } from "./scripts/side-bundles.mjs";

const require = createRequire(import.meta.url);
const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const isDebug = process.argv.includes("--debug");

const common = { bundle: true, minify: !isDebug, sourcemap: isDebug, logLevel: "warning", legalComments: "external" };
const node = { ...common, platform: "node", target: "node20.18", format: "cjs" };
const server = {
  ...node,
  loader: { ".md": "text" },
  // Two builds of one version are told apart, and ordered, by their time.
  define: { TILLER_VERSION: JSON.stringify(version), TILLER_BUILT_AT: String(Date.now()) },
  // jsonc-parser's default entry bundles, and then fails when it runs.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // A script made by `vm` has no `import()`.
  supported: { "dynamic-import": false },
  // These are optional dependencies of ws and pg, which work without them.
  external: ["bufferutil", "utf-8-validate", "pg-native"],
  plugins: [requireSideBundles],
};

/** The launcher reads the bundle as Latin-1. esbuild escapes non-ASCII text in strings, but not in regular expressions. */
function escapeNonAscii(file) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(file, readFileSync(file, "utf8").replace(/[\u0080-\uffff]/g, escape));
}

const sdkEntries = ["index", "core", "providers", "runtime", "node", "profiles"].map((name) => `sdk/${name}.ts`);

async function writeTypes() {
  await promisify(execFile)(process.execPath, [
    require.resolve("typescript/bin/tsc"),
    "--project",
    "sdk/tsconfig.types.json",
  ]);
  // The imports in the declaration files have no file extensions, which only CommonJS resolution allows.
  writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
}

const stamp = buildStamp(isDebug);
const stampFile = "dist/.stamp";
if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) process.exit();

await rm("dist", { recursive: true, force: true });
await Promise.all([
  esbuild.build({
    ...server,
    entryPoints: ["app-server/bin.ts"],
    outfile: "dist/server/bundle.cjs",
    banner: { js: "(function (module, require, __filename, __dirname) {" },
    footer: { js: "})" },
  }),
  esbuild.build({
    ...server,
    entryPoints: ["app-server/launcher.ts"],
    outfile: "dist/server/tiller.cjs",
    banner: { js: "#!/usr/bin/env node" },
  }),
  esbuild.build({
    ...node,
    entryPoints: sdkEntries,
    outdir: "dist/sdk",
    // Splitting keeps one copy of each class, whichever entry points a program imports.
    format: "esm",
    splitting: true,
    minify: false,
    external: ["zod"],
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  }),
  writeTypes(),
  esbuild.build({
    ...node,
    entryPoints: ["app-server/platform/environment/sandbox/seatbelt-helper.ts"],
    outfile: "dist/server/seatbelt-helper.cjs",
    define: { "import.meta.url": "ownUrl" },
    banner: { js: 'const ownUrl = require("node:url").pathToFileURL(__filename).href;' },
  }),
  esbuild.build({
    ...node,
    entryPoints: ["app-server/features/agents/watchdog/timer-process.ts"],
    outfile: "dist/server/watchdog-timer.cjs",
  }),
  esbuild.build({
    ...node,
    entryPoints: ["app-server/platform/environment/snapshots/watch-thread.ts"],
    outfile: "dist/server/watch-thread.cjs",
  }),
  esbuild.build({
    ...server,
    entryPoints: ["app-server/cluster/confined/confined-process.ts"],
    outfile: "dist/server/confined-process.cjs",
  }),
  esbuild.build({
    ...node,
    entryPoints: ["app-server/platform/environment/terminal/terminal-process.ts"],
    outfile: "dist/server/terminal-process.cjs",
  }),
  esbuild.build({
    ...server,
    entryPoints: ["app-server/platform/environment/git-process.ts"],
    outfile: "dist/server/git-process.cjs",
  }),
  esbuild.build({
    ...server,
    entryPoints: ["socket-process", "fetch-preload"].map(
      (name) => `app-server/platform/environment/sandbox/network/${name}.ts`,
    ),
    outdir: "dist/server",
    outExtension: { ".js": ".cjs" },
  }),
  esbuild.build({
    ...server,
    entryPoints: ["image-thread", "pdf-thread"].map((name) => `app-server/platform/media/${name}.ts`),
    outdir: "dist/server",
    outExtension: { ".js": ".cjs" },
  }),
  esbuild.build({ ...server, entryPoints: sideBundles, outdir: "dist/server", outExtension: { ".js": ".cjs" } }),
  esbuild.build({ ...node, entryPoints: ["extension/main.ts"], outfile: "dist/extension.cjs", external: ["vscode"] }),
  ...["chat", "studio"].map((page) =>
    esbuild.build({
      ...common,
      entryPoints: [`extension/${page}/webview/main.tsx`],
      outdir: `dist/${page}`,
      target: "chrome128",
      loader: { ".ttf": "file" },
    }),
  ),
]);
escapeNonAscii("dist/server/bundle.cjs");
chmodSync("dist/server/tiller.cjs", 0o755);
await copyNativeParts(ownTarget(), { ripgrep: rgPath }, "dist/server/native");
await copyLibraryFiles("dist/server");
await cp("evals", "dist/server/evals", { recursive: true });
writeFileSync(stampFile, stamp);
