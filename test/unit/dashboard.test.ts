import assert from "node:assert/strict";
import { withEdits } from "../../app-server/platform/settings/edit";
import { parseServer } from "../../extension/mcp/parse-server";

describe("what the dashboard writes to the settings", () => {
  it("reads an MCP server's command or address as a README gives it", () => {
    assert.deepEqual(parseServer(` TOKEN=a=b npx -y @acme/tracker@2 --root "C:\\My Files" `), {
      name: "tracker",
      server: { command: "npx", args: ["-y", "@acme/tracker@2", "--root", "C:\\My Files"], env: { TOKEN: "a=b" } },
    });
    assert.deepEqual(parseServer("./bin/notes.sh"), { name: "notes", server: { command: "./bin/notes.sh" } });
    assert.equal(parseServer("https://mcp.example.com/mcp").name, "example");
    assert.equal(parseServer("http://127.0.0.1:3000/mcp").name, "local");
  });

  it("removes a setting with one comma, and with none of the comments around it", () => {
    for (const [before, after] of [
      ['{\n  "a": 1, // one, two\n  "b": 2\n}', '{\n  "a": 1 // one, two\n}'],
      ['{\r\n  "b": 2 /* , */,\r\n  // one\r\n  "a": 1,\r\n}', '{\r\n  /* , */\r\n  // one\r\n  "a": 1,\r\n}'],
      ['{ "a": "//", "B": [1, 2], "c": 3 }', '{ "a": "//", "c": 3 }'],
      ['{ "b": 2 }', "{ }"],
      ['{ "a": 1 }', '{ "a": 1 }'],
    ])
      assert.equal(withEdits(before, [{ path: ["b"], value: undefined }]), after);
  });
});
