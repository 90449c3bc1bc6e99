import fc from "fast-check";
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { decide } from "../../app-server/core/approvals/policy";
import { hasSecretName } from "../../app-server/platform/secrets/secret-files";
import { readCommandLine } from "../../app-server/core/approvals/shell-command";

const context = {
  ...{ cwd: "/shop", workDir: "/shop", worktree: null, roots: [], permissionMode: "default" },
  own: { home: "/tiller", settingsFile: "/tiller/settings.json" },
  hidden: [],
  secrecyOf: (path) => (hasSecretName(path) ? "its name" : undefined),
};
const BYPASS = { permissionMode: "bypassPermissions" };

const rule = (behavior, toolName, pattern) => ({ behavior, toolName, pattern, source: "a test" });
const allowing = (...patterns) => patterns.map((pattern) => rule("allow", "Bash", pattern));
const onWrite = (path, rules, more = {}) => decide("Write", { kind: "write", path }, { ...context, rules, ...more });
const onRead = (path, rules, more = {}) => decide("Read", { kind: "read", path }, { ...context, rules, ...more });

function onCommand(command, rules, { sandbox, ...more } = {}) {
  const line = readCommandLine(command);
  const files = line.files.map(({ name, isWritten }) => ({ path: resolve("/shop", name), isWritten }));
  return decide("Bash", { kind: "execute", command, line, files, sandbox }, { ...context, rules, ...more });
}

describe("the policy on commands", () => {
  const rules = [
    ...allowing("git status", "git show *", "git diff *", "echo *", "find *", "cd *", "head *", "cat *", "rm *"),
    ...["touch *", "git push *"].map((pattern) => rule("deny", "Bash", pattern)),
    rule("deny", "Read", "private/**"),
    rule("deny", "Edit", "migrations/**"),
  ];
  const cases = {
    allow: [
      "git status",
      "git  'status'",
      "cd sub && git show 2>&1 | head",
      "find . -name '*.ts'",
      "echo touch",
      "echo a >/dev/stderr 2>'/dev/null'",
      "echo private",
      "cat migrations/1.sql",
      "cat .env.example",
    ],
    ask: [
      ...[";", "&&", "||", "|", "&", "\n"].map((joint) => `git status ${joint} mkdir x`),
      ...['echo "$(mkdir x)"', "echo `mkdir x`", "cat <(mkdir x)", "cat <<E\n$(mkdir x)\nE", "echo ${a:-$(mkdir x)}"],
      ...["echo a > x", "echo a >> x", "echo a &> x", "echo 'open", "git statusx", "PAGER=x git status"],
      ...["find . -delete", "find . -exec mkdir x {} +", "git diff --output=x", "cat .env", "head < certs/a.pem"],
    ],
    deny: [
      ...[
        "touch x",
        "setsid touch x",
        "env A=1 nice -n 5 touch x",
        "echo x | xargs touch",
        "find . -exec touch x {} +",
      ],
      ...[
        "/usr/bin/touch x",
        "t'ou'ch x",
        "\\touch x",
        "bash -c 'touch x'",
        "eval touch x",
        "env -S 'touch x'",
        "timeout $T touch x",
      ],
      ...["git -C app push", "git -c a=b --no-pager push -f", "npm exec -- touch x"],
      ...[
        "(cd src && echo a); cd migrations && rm 1.sql",
        "echo a > $PWD/migrations/z",
        "rm {src,migrations}/a",
        "sudo rm migrations/a",
      ],
      ...["cat private/a", "cd private && cat a", "echo x > migrations/1.sql", "rm migrations/1.sql"],
    ],
  };
  for (const [behavior, commands] of Object.entries(cases)) {
    for (const command of commands) {
      it(`${behavior}: ${JSON.stringify(command)}`, () => assert.equal(onCommand(command, rules).behavior, behavior));
    }
  }

  it("never allows a line to which a denied command is added", () => {
    const harmless = fc.constantFrom(
      "echo a",
      "git status",
      "cd sub",
      "cat a | head",
      "true",
      "echo 'a # b'",
      "(echo a)",
    );
    const denied = fc.constantFrom(
      "touch x",
      "'touch' x",
      "/bin/touch x",
      "command touch x",
      "A=1 touch x",
      "sudo -u a touch x",
      "$'\\x74ouch' x",
      "{touch,x}",
      "tou\\\nch x",
    );
    const quote = (line) => `'${line.replaceAll("'", "'\\''")}'`;
    const wrap = fc.oneof(
      fc
        .tuple(harmless, fc.constantFrom(";", "&&", "||", "|", "&", "\n", "|&"), fc.boolean())
        .map(([other, joint, isFirst]) => {
          return (line) => (isFirst ? `${line} ${joint} ${other}` : `${other} ${joint} ${line}`);
        }),
      fc.constantFrom(
        (line) => `( ${line} )`,
        (line) => `{ ${line}; }`,
        (line) => `echo "$( ${line} )"`,
        (line) => `cat <( ${line} )`,
        (line) => `echo \${a:-$( ${line} )}`,
        (line) => `if true; then ${line}; fi`,
        (line) => `for a in 1; do ${line}; done`,
        (line) => `case a in a) ${line};; esac`,
        (line) => `f() { ${line}; }; f`,
        (line) => `bash -lc ${quote(line)}`,
        (line) => `eval ${quote(line)}`,
        (line) => `echo ${quote(line)} | sh`,
        (line) => `bash -s x <<< ${quote(line)}`,
        (line) => `timeout 5 sudo -u a env -i sh -c ${quote(line)}`,
        (line) => `sh <<< ${quote(line)}`,
      ),
    );
    const leniency = fc.record({
      permissionMode: fc.constantFrom("default", "acceptEdits", "bypassPermissions"),
      sandbox: fc.constantFrom(undefined, "inside"),
    });
    const property = fc.property(denied, fc.array(wrap, { maxLength: 4 }), leniency, (command, wraps, more) => {
      const line = wraps.reduce((inner, around) => around(inner), command);
      assert.notEqual(onCommand(line, [...rules, rule("allow", "Bash")], more).behavior, "allow", line);
    });
    fc.assert(property, { seed: 2026, numRuns: 2000 });
  });

  it("in bypass mode, asks only where a rule cannot be checked or could be lifted", () => {
    const behaviors = ["git push", "$PROGRAM push", "rm .tiller/settings.json", "tiller trust", "mkdir x"].map(
      (command) => onCommand(command, rules, BYPASS).behavior,
    );
    assert.deepEqual(behaviors, ["deny", "ask", "ask", "ask", "allow"]);
  });

  for (const command of [
    "command -v touch",
    "bash --version",
    'timeout 5 echo "$HOME"',
    "env A=$PWD echo hi",
    "ls | xargs grep -l bash",
  ]) {
    it(`in bypass mode, runs ${command} unasked`, () =>
      assert.equal(onCommand(command, rules, BYPASS).behavior, "allow"));
  }

  for (const [pattern, command] of [
    ["touch:*", "touch a"],
    ['echo "x y"', "echo 'x y'"],
    ["cd app && make", "cd app && make"],
  ]) {
    it(`takes the pattern ${pattern} as people mean it`, () => {
      assert.deepEqual(
        ["allow", "deny"].map((behavior) => onCommand(command, [rule(behavior, "Bash", pattern)]).behavior),
        ["allow", "deny"],
      );
    });
  }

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

  for (const path of [
    "/shop/.git/hooks/pre-commit",
    "/shop/.mcp.json",
    "/shop/.tillerignore",
    "/shop/.env",
    "/shop-two/a.ts",
  ]) {
    it(`asks for ${path} even when edits are accepted`, () => {
      assert.equal(onWrite(path, [], { permissionMode: "acceptEdits" }).behavior, "ask");
    });
  }

  for (const pattern of ["app/(admin)/**", "/app/**", "app/", "[id].ts"]) {
    it(`holds the deny rule Read(${pattern}), for edits too`, () => {
      const [path, rules] = ["/shop/app/(admin)/[id].ts", [rule("deny", "Read", pattern)]];
      assert.deepEqual([onRead(path, rules).behavior, onWrite(path, rules, BYPASS).behavior], ["deny", "deny"]);
    });
  }

  it("keeps the agent from its own limits, even in bypass mode", () => {
    const behaviors = ["/tiller/settings.json", "/tiller/tiller.db", "/shop/.claude/settings.json"].map(
      (path) => onWrite(path, [], BYPASS).behavior,
    );
    assert.deepEqual(behaviors, ["deny", "deny", "ask"]);
  });

  it("lifts a file's secrecy for a rule that names it, and not for one on its folder", () => {
    const { alwaysRules } = onRead("/shop/api/.env", []);
    assert.deepEqual(
      [
        onRead("/shop/api/.env", alwaysRules).behavior,
        onRead("/shop/api/.env", [rule("allow", "Read", "api/**")]).behavior,
      ],
      ["allow", "ask"],
    );
  });
});
