import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync, appendFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix, resolve } from "node:path";
import config from "../../.dependency-cruiser.mjs";

/** A rule, a file, and an import of that file's which breaks the rule. */
const BREACHES = [
  ["no-cycles", "shared/a.ts", "shared/b.ts"],
  ["no-cycles", "shared/b.ts", "shared/a.ts"],
  ["transports-imports-downwards", "app-server/transports/a.ts", "app-server/main.ts"],
  ["cluster-imports-downwards", "app-server/cluster/a.ts", "app-server/features/tools/web/index.ts"],
  ["features-imports-downwards", "app-server/features/tools/web/a.ts", "app-server/cluster/b.ts"],
  ["core-imports-downwards", "app-server/core/a.ts", "app-server/features/tools/web/index.ts"],
  ["platform-imports-downwards", "app-server/platform/a.ts", "app-server/core/b.ts"],
  ["core-names-no-feature", "app-server/core/c.ts", "shared/features/goals/state.ts"],
  ["features-meet-at-their-index", "app-server/features/tools/mcp/a.ts", "app-server/features/tools/web/b.ts"],
  ["features-are-entered-at-their-index", "app-server/bin.ts", "app-server/features/tools/web/b.ts"],
  ["server-imports-no-client", "app-server/transports/b.ts", "sdk/b.ts"],
  ["extension-imports-shared-alone", "extension/a.ts", "sdk/b.ts"],
  ["sdk-imports-shared-alone", "sdk/a.ts", "app-server/core/b.ts"],
  ["shared-runs-anywhere", "shared/c.ts", "node:fs"],
  ["web-socket-client-imports-its-two-libraries", "shared/client/web-socket.ts", "sdk/b.ts"],
  ["web-socket-client-needs-node", "extension/chat/webview/a.ts", "shared/client/web-socket.ts"],
  ["webview-reaches-its-host-by-messages", "extension/chat/webview/b.ts", "extension/b.ts"],
  ["product-has-no-test-code", "sdk/c.ts", "test/a.ts"],
];

describe("the architecture's rules", () => {
  it("each report an import that breaks them", () => {
    const root = mkdtempSync(join(tmpdir(), "tiller-rules-"));
    const append = (file, text) => {
      mkdirSync(dirname(join(root, file)), { recursive: true });
      appendFileSync(join(root, file), text);
    };
    for (const [, from, to] of BREACHES) {
      const isBuiltIn = to.startsWith("node:");
      if (!isBuiltIn) append(to, "");
      append(from, `import "${isBuiltIn ? to : `./${posix.relative(posix.dirname(from), to)}`}";\n`);
    }
    writeFileSync(join(root, "tsconfig.json"), "{}");
    const program = resolve("node_modules/dependency-cruiser/bin/dependency-cruise.mjs");
    const args = ["app-server", "extension", "sdk", "shared", "-T", "json", "-c", resolve(".dependency-cruiser.mjs")];
    const { stdout } = spawnSync(process.execPath, [program, ...args], { cwd: root, encoding: "utf8" });
    rmSync(root, { recursive: true });

    const { modules } = JSON.parse(stdout);
    for (const [rule, from] of BREACHES) {
      const broken = modules.find(({ source }) => source === from).dependencies.flatMap(({ rules = [] }) => rules);
      assert.ok(
        broken.some(({ name }) => name === rule),
        `${rule} lets ${from} pass`,
      );
    }
    assert.deepEqual(new Set(BREACHES.map(([rule]) => rule)), new Set(config.forbidden.map(({ name }) => name)));
  });

  it("keep the features' names out of the core", () => {
    const files = readdirSync("app-server/core", { recursive: true, encoding: "utf8" }).filter((name) =>
      name.endsWith(".ts"),
    );
    assert.ok(files.length > 0);
    for (const file of files)
      assert.doesNotMatch(
        readFileSync(join("app-server/core", file), "utf8"),
        /goal|router|speculat|initiative|watchdog|tiller eval/i,
        file,
      );
  });
});
