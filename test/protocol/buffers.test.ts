import assert from "node:assert/strict";
import { callTools, connect, say, startTiller } from "../support/tiller";
import { attachBuffer } from "../support/work";

const edit = ["Edit", { file_path: "a.txt", old_string: "old", new_string: "new" }];

const start = (...calls) =>
  startTiller({ door: "daemon", files: { "a.txt": "old\n" }, model: [callTools(...calls), say("Done.")] });
const run = async (app) => (await app.openSession({ permissionMode: "acceptEdits" })).run("go");

describe("an unsaved buffer", () => {
  it("is what the agent reads and edits, and the model is told that the disk differs", async () => {
    await using app = await start(["Read", { file_path: "a.txt" }], edit);
    const buffer = await attachBuffer(await connect(app, "daemon"), { text: "old\nmine\n" });
    await run(app);
    assert.deepEqual([buffer.text, app.readFile("a.txt")], ["new\nmine\n", "old\n"]);
    assert.match(app.model.lastText(), /2\tmine.*Commands see the older file on disk/s);
  });

  it("is not replaced unread, nor edited under the user's typing", async () => {
    await using app = await start(["Write", { file_path: "a.txt", content: "new\n" }], edit);
    const buffer = await attachBuffer(app, { text: "old\n", typedMeanwhile: "m" });
    await run(app);
    assert.equal(buffer.text, "old\nm");
    assert.match(app.model.lastText(), /Read it first.*has just been edited in your editor/s);
  });

  it("in two windows is a conflict", async () => {
    await using app = await start(edit);
    for (const window of [app, await connect(app, "daemon")]) await attachBuffer(window, { text: "old\nmine\n" });
    await run(app);
    assert.match(app.model.lastToolResult(), /two windows/);
  });

  it("of a window that closes when it is asked leaves the disk to be edited", async () => {
    await using app = await start(edit);
    const window = await connect(app, "daemon");
    await window.client.attachEditor({ "editor/diagnostics": () => new Promise(window.disconnect) });
    await run(app);
    assert.equal(app.readFile("a.txt"), "new\n");
  });
});
