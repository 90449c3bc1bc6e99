// The import rules of docs/architecture.md.

const LAYERS = ["doors", "features", "core", "platform"];

const rule = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    rule("no-cycles", {}, { circular: true }),
    ...LAYERS.map((layer, index) => {
      const above = [...LAYERS.slice(0, index).map((upper) => `${upper}/`), "[^/]+(?<!\\.d)\\.ts$"];
      return rule(
        `${layer}-imports-downwards`,
        { path: `^app-server/${layer}/` },
        { path: `^app-server/(${above.join("|")})` },
      );
    }),
    rule(
      "features-meet-at-their-index",
      { path: "^app-server/features/([^/]+)/" },
      { path: "^app-server/features/", pathNot: ["^app-server/features/$1/", "/index\\.ts$"] },
    ),
    rule(
      "features-are-entered-at-their-index",
      { pathNot: "^app-server/features/" },
      { path: "^app-server/features/", pathNot: "/index\\.ts$" },
    ),
    rule(
      "server-knows-no-editor",
      { path: "^app-server/" },
      { path: "^(extension/|vscode$|node_modules/@types/vscode)" },
    ),
    rule("extension-imports-shared-alone", { path: "^extension/" }, { path: "^app-server/" }),
    rule("sdk-imports-shared-alone", { path: "^sdk/" }, { path: "^(app-server|extension)/" }),
    rule("shared-runs-anywhere", { path: "^shared/" }, { pathNot: "^(shared|node_modules/zod)/" }),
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
