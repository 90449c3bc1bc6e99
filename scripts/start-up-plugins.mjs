// Build steps that keep libraries off the server's path to its first request. docs/performance.md has the reasons.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { lazySchemas } from "./lazy-schemas.mjs";

/** Touching Node's own `Headers` loads all of its `fetch`, so the provider SDKs get node-fetch's instead. */
const lightWebGlobals = {
  name: "light-web-globals",
  setup(build) {
    build.onLoad({ filter: /node_modules[\\/](@anthropic-ai[\\/]sdk|openai)[\\/].*\.mjs$/ }, ({ path }) => ({
      contents: `import { FormData, Headers, Request, Response } from "node-fetch";\n${readFileSync(path, "utf8")}`,
    }));
  },
};

/** The ACP SDK builds two hundred schemas as it loads, and a session uses a dozen. Each is built on first use. */
const lazyAcpSchemas = {
  name: "lazy-acp-schemas",
  setup(build) {
    build.onLoad({ filter: /@agentclientprotocol[\\/].*zod\.gen\.js$/ }, ({ path }) => {
      const source = readFileSync(path, "utf8");
      const lazy = "export const $1 = /* @__PURE__ */ z.lazy(() => $2);";
      const contents = source.replace(/^export const (\w+) = (.*?);$/gms, lazy);
      if (contents === source) throw new Error(`${path} has changed its form. Update this plugin.`);
      return { contents };
    });
  },
};

/** Large parts that share no state with the rest, by the file that each gets. Reading them would slow every start. */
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
  fuzzysort: "fuzzysort",
  otlp: "./app-server/cluster/server/otlp",
  manual: "./app-server/features/agents/graphs/assistants/manual",
};

const requireSideBundles = {
  name: "side-bundles",
  setup(build) {
    for (const [file, name] of Object.entries(sideBundles)) {
      const isOurs = name.startsWith("./");
      build.onResolve({ filter: new RegExp(isOurs ? `/${file}$` : `^${name}$`) }, ({ kind, path, resolveDir }) => {
        if (kind === "entry-point" || (isOurs && resolve(resolveDir, path) !== resolve(name))) return undefined;
        return { path: `./${file}.cjs`, external: true };
      });
    }
  },
};

export const startUpPlugins = [lightWebGlobals, lazySchemas, lazyAcpSchemas, requireSideBundles];
