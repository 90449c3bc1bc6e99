// Large libraries get files of their own beside the server's bundle, which loads each one on first use.

import { readdirSync } from "node:fs";
import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

/** Maps a file's name to its module. Each module shares no state with the rest, and is large enough to slow every start. */
export const sideBundles = {
  prices: "@pydantic/genai-prices",
  openai: "openai",
  mcp: "@modelcontextprotocol/client",
  "mcp-stdio": "@modelcontextprotocol/client/stdio",
  undici: "undici",
  iconv: "iconv-lite",
  html: "html-to-text",
  yaml: "yaml",
  ws: "ws",
  pg: "pg",
  "pg-boss": "pg-boss",
  croner: "croner",
  chokidar: "chokidar",
  unbash: "unbash",
  xterm: "@xterm/headless",
  commander: "commander",
  "image-size": "image-size",
  fuzzysort: "fuzzysort",
  "simple-git": "simple-git",
  "cloud-clients": "./app-server/platform/models/apis/cloud-clients",
  "proxy-library": "./app-server/platform/environment/sandbox/network/proxy-library",
  otlp: "./app-server/cluster/server/otlp",
  manual: "./app-server/features/agents/graphs/assistants/manual",
};

/** This esbuild plugin marks each side bundle as external, under the name of its file. */
export const requireSideBundles = {
  name: "side-bundles",
  setup(build) {
    build.onResolve({ filter: /^playwright-core$/ }, () => ({ path: "./playwright-core/index.js", external: true }));
    for (const [file, name] of Object.entries(sideBundles)) {
      const isOurs = name.startsWith("./");
      build.onResolve({ filter: new RegExp(isOurs ? `/${file}$` : `^${name}$`) }, ({ kind, path, resolveDir }) => {
        if (kind === "entry-point" || (isOurs && resolve(resolveDir, path) !== resolve(name))) return undefined;
        return { path: `./${file}.cjs`, external: true };
      });
    }
  },
};

/** Playwright is bundled already, and reads its own files by their paths. These are all that driving a browser needs. */
const PLAYWRIGHT_FILES = [
  ...["package.json", "browsers.json", "index.js", "LICENSE", "NOTICE", "ThirdPartyNotices.txt"],
  ...["bootstrap.js", "coreBundle.js", "utilsBundle.js", "utilsBundle.js.LICENSE"].map((name) => `lib/${name}`),
];

/** TypeScript's command line and the translations of its messages are left out, which halves its size. */
const TYPESCRIPT_FILES = [
  ...["package.json", "LICENSE.txt", "ThirdPartyNoticeText.txt"].map((name) => `typescript/${name}`),
  ...readdirSync("node_modules/typescript/lib")
    .filter((name) => /^(_?tsserver\.js|typescript\.js|typesMap\.json|lib\..*d\.ts)$/.test(name))
    .map((name) => `typescript/lib/${name}`),
  ...["package.json", "LICENSE", "lib/cli.mjs"].map((name) => `typescript-language-server/${name}`),
];

/** Copies the parts of libraries that cannot be bundled. They are the same on every platform. */
export async function copyLibraryFiles(folder) {
  const files = {
    "pdf-cmaps.LICENSE.txt": "pdfjs-dist/cmaps/LICENSE",
    "magick.wasm": "@imagemagick/magick-wasm/dist/x86/magick.wasm",
    "magick.NOTICE.txt": "@imagemagick/magick-wasm/NOTICE",
    ...Object.fromEntries(PLAYWRIGHT_FILES.map((name) => [`playwright-core/${name}`, `playwright-core/${name}`])),
    ...Object.fromEntries(TYPESCRIPT_FILES.map((name) => [name, name])),
  };
  for (const [name, source] of Object.entries(files)) await cp(join("node_modules", source), join(folder, name));
  await packCharacterMaps(join(folder, "pdf-cmaps.json"));
}

/** unpdf lacks the tables by which PDF.js reads East Asian text. They go into one file, as each start checks every file. */
async function packCharacterMaps(file) {
  const source = "node_modules/pdfjs-dist/cmaps";
  const maps = {};
  for (const name of await readdir(source))
    if (name.endsWith(".bcmap")) maps[name.replace(".bcmap", "")] = await readFile(join(source, name), "base64");
  await writeFile(file, JSON.stringify(maps));
}
