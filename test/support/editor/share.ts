// One editor for all the tests of a file, as starting one takes longer than most tests do.

import assert from "node:assert/strict";
import { join } from "node:path";
import { CACHE } from "../../../scripts/programs";
import { createdWorlds, type World } from "../world";
import { openEditor, type Editor } from "./editor";
import { takePageErrors } from "./page-errors";

/**
 * Call it in a `describe`. The editor that it returns is empty until that block's tests start. They run in order, and each
 * finds the window as the one before has left it. After a failure the rest would only time out, so the block ends there.
 * Mocha runs a block's own tests before those of the blocks within it.
 */
export function shareEditor(options: Parameters<typeof openEditor>[0] | (() => Promise<Editor>)): Editor {
  const editor = {} as Editor;
  let worlds: World[] = [];
  let hasFailed = false;

  before(async () => {
    try {
      Object.assign(editor, await (typeof options === "function" ? options() : openEditor(options)));
    } finally {
      // hooks.ts would end these after the first test.
      worlds = createdWorlds.splice(0);
    }
  });

  beforeEach("needs the tests before it to have passed", () => {
    if (hasFailed) throw new Error("The rest of this file's tests did not run, as they build on one that has failed.");
  });

  afterEach(async function () {
    if (this.currentTest.state !== "failed") return;
    hasFailed = true;
    const name = this.currentTest.title.replace(/\W+/g, "-");
    await editor.page.screenshot({ path: join(CACHE, `screenshots/failed-${name}.png`) });
  });

  afterEach("finds no error in the console of Tiller's pages", () => {
    if (!hasFailed) assert.deepEqual(takePageErrors(editor.page), []);
  });

  after(async () => {
    await editor[Symbol.asyncDispose]?.();
    for (const world of worlds) await world[Symbol.asyncDispose]();
    // After a failure the script is unfinished anyway, and saying so would hide the cause.
    if (editor.page && !hasFailed) for (const { model } of worlds) model.verify();
  });

  return editor;
}
