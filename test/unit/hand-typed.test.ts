import assert from "node:assert/strict";
import { parseClaudeSettings, parseSettings } from "../../app-server/platform/settings/formats";
import { parseFrontmatter } from "../../app-server/platform/settings/frontmatter";

describe("a settings file", () => {
  it("keeps // inside a string", () => {
    const { settings } = parseSettings("f", '{ /* a */ "providers": { "a": { "baseUrl": "http://a//b" } } } // b');
    assert.equal(settings.providers.a.baseUrl, "http://a//b");
  });

  it("loads the rest around an unknown key, a number for text, and names that objects have by birth", () => {
    const text = `{ "toString": 1, "Effort": "HIGH", "autoCompact": "perhaps",
      "permissions": [{ "toolName": "toString", "pattern": 5, "behavior": "deny" }],
      "mcpServers": { "constructor": { "command": "a", "env": { "PORT": 80 } } } }`;
    const { settings, warnings } = parseSettings("f", text);
    assert.deepEqual(settings, {
      effort: "high",
      permissions: [{ toolName: "toString", pattern: "5", behavior: "deny" }],
      mcpServers: { constructor: { command: "a", env: { PORT: "80" } } },
    });
    assert.equal(warnings.length, 2);
  });

  it("keeps a deny rule with an unknown key, and drops an allow rule with one", () => {
    const permissions = [
      { toolName: "Bash", patern: "ls", behavior: "allow" },
      { toolName: "Bash", pattern: "rm *", behavior: "deny", remark: "never" },
    ];
    const { settings, warnings } = parseSettings("f", JSON.stringify({ permissions }));
    assert.deepEqual(
      [settings.permissions, warnings.length],
      [[{ toolName: "Bash", pattern: "rm *", behavior: "deny" }], 2],
    );
  });

  for (const text of [
    '{"permissions": [{"toolName": "Bash", "behavior": "denied"}]}',
    '{"spendCaps": {"day": {"usd": "5"}}}',
    '{"hooks": {"beforeTool": [{"comand": "a"}]}}',
    '{"sandbox": "on"}',
  ]) {
    it(`is refused where going on would lift a restriction: ${text}`, () =>
      assert.throws(() => parseSettings("f", text), /f, line 1/));
  }

  it("of Claude Code's gives its rules", () => {
    const text = JSON.stringify({
      model: "x",
      permissions: { deny: ["Bash(git push:*)", "Read(//etc/a)", "Edit(/docs/**)", "WebFetch", "mcp__db"] },
    });
    const rules = parseClaudeSettings("f", text).settings.permissions.map(({ toolName, pattern }) => [
      toolName,
      pattern,
    ]);
    assert.deepEqual(rules, [
      ["Bash", "git push *"],
      ["Read", "/etc/a"],
      ["Edit", "./docs/**"],
      ["WebFetch", undefined],
      ["mcp__db", undefined],
    ]);
    assert.throws(() => parseClaudeSettings("f", '{"permissions": {"deny": ["Bash(rm"]}}'), /Tool\(pattern\)/);
  });
});

describe("frontmatter", () => {
  const cases = {
    "description: Steps: lint, test": ["description", "Steps: lint, test"],
    "name: no": ["name", "no"],
    "name: 1.10": ["name", "1.10"],
    "Name: ship # the short one": ["name", "ship"],
    "description: Fix issue #12": ["description", "Fix issue #12"],
    'description: "Quoted: yes"': ["description", "Quoted: yes"],
    'description: "Ship" means deploy': ["description", '"Ship" means deploy'],
    'description: "Deploy" or "ship"': ["description", '"Deploy" or "ship"'],
    "description: Use to\n  ship. Examples: a": ["description", "Use to ship. Examples: a"],
    "description: 'Tis the thing": ["description", "'Tis the thing"],
    "description: `make` it": ["description", "`make` it"],
    "description: >\n  Two\n  lines": ["description", "Two lines\n"],
    "argument-hint: [file] [line]": ["argument-hint", "[file] [line]"],
    "description：部署：先测试": ["description", "部署：先测试"],
  };
  for (const [yaml, [key, value]] of Object.entries(cases)) {
    it(`reads ${JSON.stringify(yaml)} as it is meant`, () => {
      const { fields, body } = parseFrontmatter("f", `---\n${yaml}\n---\nBody.\n`.replaceAll("\n", "\r\n"));
      assert.deepEqual([fields.get(key), body], [value, "Body."]);
    });
  }

  for (const text of [
    "---\nname: a\n*: deny\n---\n",
    "---\npermission:\n  *: deny\n---\n",
    "---\nname: a\n",
    "---\nname: a\nname: b\n---\n",
  ]) {
    it(`refuses ${JSON.stringify(text)}`, () =>
      assert.throws(() => parseFrontmatter("f", text), /^TillerError: f, line \d+: .*not loaded/));
  }
});
