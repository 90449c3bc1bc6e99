import assert from "node:assert/strict";
import { decide } from "../../app-server/core/approvals/policy";

const context = { cwd: "/shop", workDir: "/shop", worktree: null, permissionMode: "default" };
const rule = (behavior, toolName, pattern) => ({ behavior, toolName, pattern });
const onCommand = (command, rules, more = {}) =>
  decide("Bash", { kind: "execute", command }, { ...context, rules, ...more });
const onWrite = (path, rules, more = {}) => decide("Write", { kind: "write", path }, { ...context, rules, ...more });

describe("the policy on commands", () => {
  const rules = [
    rule("allow", "Bash", "npm test *"),
    rule("allow", "Bash", "echo *"),
    rule("deny", "Bash", "git push *"),
  ];
  const cases = {
    allow: ["npm test", "npm test -- --watch", "npm  'test'", "npm test && echo ok"],
    ask: [
      "npm testify",
      "npm test; rm -r src",
      "npm test | sh",
      "echo $(rm -r src)",
      "echo x > src/a.ts",
      "NODE_OPTIONS=x npm test",
      "echo 'open",
    ],
    deny: [
      "git push",
      "npm test && git push -f",
      "echo `git push`",
      "/usr/bin/git push",
      "env A=1 git push",
      "bash -c 'git push'",
      "g'i't push",
    ],
  };
  for (const [behavior, commands] of Object.entries(cases)) {
    for (const command of commands) {
      it(`${behavior}: ${command}`, () => assert.equal(onCommand(command, rules).behavior, behavior));
    }
  }

  it("holds a deny rule in bypass mode, and asks where it cannot be checked", () => {
    const behaviors = ["git push", "$PROGRAM push", "rm x"].map((command) => {
      return onCommand(command, rules, { permissionMode: "bypassPermissions" }).behavior;
    });
    assert.deepEqual(behaviors, ["deny", "ask", "allow"]);
  });

  it("offers rules that cover the command that was asked about, and no wider program", () => {
    const { alwaysRules } = onCommand("npm run lint --fix && rm -r build", []);
    assert.deepEqual(
      alwaysRules.map(({ pattern }) => pattern),
      ["npm run lint *", "rm -r build"],
    );
    assert.equal(onCommand("npm run lint --fix && rm -r build", alwaysRules).behavior, "allow");
    assert.equal(onCommand("rm -r build src", alwaysRules).behavior, "ask");
  });
});

describe("the policy on files", () => {
  it("lets deny win over allow, for every writing tool", () => {
    const rules = [rule("allow", "Write", "**"), rule("deny", "Edit", "secrets/**")];
    assert.deepEqual(
      [onWrite("/shop/secrets/a", rules).behavior, onWrite("/shop/a", rules).behavior],
      ["deny", "allow"],
    );
  });

  for (const path of ["/shop/.git/hooks/pre-commit", "/shop/.tiller/settings.json", "/shop-two/a.ts"]) {
    it(`asks for ${path} even when edits are accepted`, () => {
      assert.equal(onWrite(path, [], { permissionMode: "acceptEdits" }).behavior, "ask");
    });
  }
});
