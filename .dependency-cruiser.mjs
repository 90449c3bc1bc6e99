// The import rules of docs/architecture.md. test/unit/import-rules.test.ts sees each of them fail.

/** What each layer of the server may not import. No layer imports the entry files, such as `main.ts`. */
const FORBIDDEN_LAYERS = {
  transports: ["features"],
  cluster: ["transports", "features"],
  features: ["transports", "cluster"],
  core: ["transports", "cluster", "features"],
  platform: ["transports", "cluster", "features", "core"],
};
const ENTRY_FILES = "[^/]+(?<!\\.d)\\.ts$";
const FEATURE = "^app-server/features/([^/]+/[^/]+)/";
const FEATURE_INDEX = "^app-server/features/[^/]+/[^/]+/index\\.ts$";
const WEB_SOCKET_CLIENT = "^shared/client/web-socket\\.ts$";

const rule = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    rule("no-cycles", {}, { circular: true }),
    ...Object.entries(FORBIDDEN_LAYERS).map(([layer, forbidden]) =>
      rule(
        `${layer}-imports-downwards`,
        { path: `^app-server/${layer}/` },
        { path: `^app-server/((${forbidden.join("|")})/|${ENTRY_FILES})` },
      ),
    ),
    rule("core-names-no-feature", { path: "^app-server/core/" }, { path: "^shared/features/[^/]+/" }),
    rule(
      "features-meet-at-their-index",
      { path: FEATURE },
      { path: "^app-server/features/", pathNot: ["^app-server/features/$1/", FEATURE_INDEX] },
    ),
    rule(
      "features-are-entered-at-their-index",
      { pathNot: "^app-server/features/" },
      { path: "^app-server/features/", pathNot: FEATURE_INDEX },
    ),
    rule(
      "server-imports-no-client",
      { path: "^app-server/" },
      { path: "^(extension/|sdk/|vscode$|node_modules/@types/vscode)" },
    ),
    rule("extension-imports-shared-alone", { path: "^extension/" }, { path: "^(app-server|sdk)/" }),
    rule("sdk-imports-shared-alone", { path: "^sdk/" }, { path: "^(app-server|extension)/" }),
    rule(
      "shared-runs-anywhere",
      { path: "^shared/", pathNot: WEB_SOCKET_CLIENT },
      { pathNot: "^(shared|node_modules/zod)/" },
    ),
    rule(
      "web-socket-client-imports-its-two-libraries",
      { path: WEB_SOCKET_CLIENT },
      { pathNot: "^(shared|node_modules/(ws|vscode-jsonrpc))/" },
    ),
    rule("web-socket-client-needs-node", { path: "^(shared|extension/[^/]+/webview)/" }, { path: WEB_SOCKET_CLIENT }),
    rule(
      "webview-reaches-its-host-by-messages",
      { path: "^extension/([^/]+)/webview/" },
      { pathNot: "^(extension/($1|page)/(webview/|messages\\.ts)|shared/|node_modules/)" },
    ),
    rule("product-has-no-test-code", {}, { path: "^(test|scripts)/" }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};
