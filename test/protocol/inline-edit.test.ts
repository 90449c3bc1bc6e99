import assert from "node:assert/strict";
import { callTools, say, startTiller } from "../support/tiller";
import { edit, write } from "../support/work";

const CART = "// cart\nlet sum = 0;\n";
const selection = { startLine: 2, endLine: 2, text: "let sum = 0;" };

async function editInline(app, path, more = {}) {
  const params = { cwd: app.project, path: app.path(path), selection, text: "Call it total", ...more };
  const { sessionId, turnId } = await app.request("inlineEdit/start", params);
  await app.request("session/subscribe", { sessionId, afterSeq: 0 });
  await app.nextEvent("turn.ended", (event) => event.turnId === turnId);
  return sessionId;
}

describe("an inline edit", () => {
  it("changes its file unasked and no other, stays out of the chats' list, and is undone as any change is", async () => {
    await using app = await startTiller({
      files: { "app/[id]/cart.js": CART, "other.js": "sum\n" },
      model: [
        callTools(edit("other.js", "sum", "total"), write("new.js", "x"), edit("app/[id]/cart.js", "sum", "total")),
        say("Renamed."),
        callTools(edit("app/[id]/cart.js", "let", "const")),
        say("Done."),
      ],
    });
    const sessionId = await editInline(app, "app/[id]/cart.js");
    const [first] = app.model.requests;
    assert.ok(first.tools.includes("Edit") && !first.tools.includes("Bash"), first.tools.join());
    assert.match(JSON.stringify(first.messages), /\/\/ cart.*let sum = 0;.*let sum = 0;/s);
    assert.match(JSON.stringify(app.model.requests[1].messages), /An inline edit changes only/);
    assert.deepEqual([app.readFile("other.js"), app.exists("new.js")], ["sum\n", false]);

    assert.equal(await editInline(app, "app/[id]/cart.js", { sessionId, text: "And constant" }), sessionId);
    assert.equal(app.readFile("app/[id]/cart.js"), "// cart\nconst total = 0;\n");
    assert.deepEqual((await app.request("session/list", {})).items, []);
    await app.request("diff/discard", { sessionId, confirm: true });
    assert.equal(app.readFile("app/[id]/cart.js"), CART);

    const params = { cwd: app.project, selection, text: "x" };
    assert.equal(
      (await app.refusal("inlineEdit/start", { ...params, path: "other.js", sessionId })).kind,
      "invalidParams",
    );
    assert.match((await app.refusal("inlineEdit/start", { ...params, path: "missing.js" })).message, /Save it first/);
  });

  it("works on a file outside the project, obeys a deny rule, and never waits for an approval", async () => {
    await using app = await startTiller({
      files: { "../notes/cart.js": CART, "locked.js": CART, ".tiller/rules/a.md": CART },
      settings: { permissions: [{ toolName: "Edit", pattern: "locked.js", behavior: "deny" }] },
      model: ["cart.js", "locked.js", ".tiller/rules/a.md"].flatMap((path) => [
        callTools(edit(path, "sum", "total")),
        say("Done."),
      ]),
    });
    for (const path of ["../notes/cart.js", "locked.js", ".tiller/rules/a.md"]) await editInline(app, path);
    assert.deepEqual(
      ["../notes/cart.js", "locked.js", ".tiller/rules/a.md"].map((path) => app.readFile(path).includes("total")),
      [true, false, false],
    );
  });
});
