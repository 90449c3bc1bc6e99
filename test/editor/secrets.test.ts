import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { editorIn } from "../support/editor/editor";
import { shareEditor } from "../support/editor/share";
import { callTool, say } from "../support/model/script";
import { createWorld } from "../support/world";

describe("secrets and the store, in the editor", () => {
  const key = "q7Zp2Lx9Vb4Nw8Rt5Ky3Hd6M";
  const editor = shareEditor(async () => {
    const world = await createWorld({
      files: { ".env": `PAYMENT_KEY=${key}\n` },
      settings: { permissionMode: "bypassPermissions" },
      model: [say("Hello.")],
    });
    await world.cli("run", "a sparrow");
    return editorIn(world);
  });

  it("restores a damaged store", async () => {
    const { pid } = JSON.parse((await editor.cli("daemon", "start")).stdout);
    process.kill(pid, "SIGSTOP");
    truncateSync(join(editor.home, "tiller.db"), 0);
    process.kill(pid, "SIGKILL");

    await editor.sees(/holds your sessions is damaged/);
    await editor.screenshot("store-damaged");
    await editor.button("Recover…").click();
    await editor.dialogButton("Restore Backup").waitFor();
    await editor.screenshot("store-recover");
    await editor.dialogButton("Restore Backup").click();
    await editor.page.locator(".notification-toast", { hasText: /Restored the backup/ }).waitFor();
    assert.match((await editor.cli("sessions")).stdout, /a sparrow/);
  });

  it("masks a file's secret until the user reveals it to the chat", async () => {
    const { model } = editor;
    const look = callTool("Bash", { command: "cat .env" });
    model.follow([look, say("It is masked."), look, say("Now I see it.")]);
    await editor.send("what is my key?");
    await editor.sees("It is masked.");
    assert.match(model.lastToolResult(), /\[secret PAYMENT_KEY/);
    await editor.openFile(".env");
    await editor.command("Tiller: Reveal This File's Secrets to the Chat");
    await editor.dialogButton("Reveal").click();
    await editor.sees(/secrets in \.env are no longer masked/);
    await editor.send("and now?");
    await editor.sees("Now I see it.");
    await editor.screenshot("revealed");
    assert.ok(model.lastToolResult().includes(key));
  });
});
