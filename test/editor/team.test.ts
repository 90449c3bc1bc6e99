import assert from "node:assert/strict";
import { join } from "node:path";
import { makeCertificate } from "../support/certificate";
import { framesOf } from "../support/editor/agents-page";
import { editorIn } from "../support/editor/editor";
import { showOnly } from "../support/editor/dashboard";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTool, gate, say } from "../support/model/script";
import { startPostgres, stopPostgres } from "../support/postgres";
import { startLink, startTeam } from "../support/team";
import { createWorld } from "../support/world";

describe("a team's server, in the editor", () => {
  const second = gate();
  let team;
  let acme;
  let link;
  before(startPostgres);
  const editor = shareEditor(async () => {
    team = await startTeam({
      files: { "README.md": "shop\n" },
      git: true,
      model: [
        callTool("Bash", { command: "echo one >> ledger" }),
        callTool("Write", { file_path: "two.txt", content: "two\n" }, { text: "One more.", until: second.until }),
        say("Counted."),
        callTool("Write", { file_path: "NOTES.md", content: "From afar\n" }),
        say("Written."),
      ],
    });
    // The user's own daemon knows nothing of the team's database.
    const own = { ...(await createWorld()), project: team.project, path: team.path };
    const tls = makeCertificate(own.base);
    own.env.NODE_EXTRA_CA_CERTS = join(own.base, "cert");
    [acme, link] = await Promise.all([team.addTenant("acme"), startLink(team.server.url, tls), team.addWorker()]);
    return editorIn(own);
  });
  after(stopPostgres);

  const picker = () => editor.page.locator(".quick-input-widget");
  const status = () => editor.page.locator(".statusbar-item", { hasText: new URL(link.url).host });

  async function type(prompt: string, text: string) {
    await picker().locator(".quick-input-message", { hasText: prompt }).waitFor();
    await picker().locator(".quick-input-box input").fill(text);
    await editor.page.keyboard.press("Enter");
  }

  it("warns of an address without TLS, and reports a wrong token", async () => {
    const { command } = editor;
    const { toast } = partsOf(editor);
    await command("Tiller: Connect to Server");
    await type("address", team.server.url.replace("127.0.0.1", "0.0.0.0"));
    await type("unencrypted", ` ${link.url}/ `);
    await type("Your token", "wrong");
    await toast("has refused the token").waitFor();
  });

  it("connects over TLS, and pairs a machine", async () => {
    const { command, screenshot } = editor;
    const { choose } = partsOf(editor);
    await command("Tiller: Connect to Server");
    await type("address", link.url);
    await type("Your token", acme.token);
    await choose("Pair a Machine");
    await type("A name", "laptop");
    await editor.dialogButton("Run in a Terminal").click();
    await status().getByText("laptop").click();
    await picker().getByText("online · current").waitFor();
    await picker().getByText(team.project).waitFor();
    await screenshot("team-machines");
    await choose("laptop");
  });

  it("runs an approved command on that machine", async () => {
    const { button, sees } = editor;
    await editor.send("count to two");
    await button("Allow once").click();
    await sees("One more.");
    assert.equal(team.readFile("ledger"), "one\n");
  });

  it("finds the server again by itself after the network was cut", async () => {
    const { sees, screenshot } = editor;
    link.cut();
    await sees(/cannot be reached.*keeps trying/);
    await screenshot("team-unreachable");
    link.mend();
    await status().locator(".codicon-server").waitFor();
  });

  it("waits for a machine that is away", async () => {
    const { command, button, sees, screenshot } = editor;
    await command("Terminal: Kill All Terminals");
    const observer = await acme.open("laptop");
    while ((await observer.request("machine/list", {})).items[0].isOnline);
    second.open();
    await sees("Waiting for the machine laptop to connect.");
    await screenshot("team-waiting");
    team.spawnWith(editor.env, "machine", "connect", link.url);
    await button("Allow once").click();
    await sees("Counted.");
    await editor.chat.getByText("is not connected").waitFor({ state: "detached" });
    assert.equal(team.readFile("two.txt"), "two\n");
  });

  it("approves a remote job's edit, and reviews its result", async () => {
    const { page, command, screenshot } = editor;
    const { row, toast } = partsOf(editor);
    await command("Tiller: Run on Server");
    await type("What shall the job do?", "write the notes");
    await type("A command that must pass", "");
    await showOnly(editor, "Remote Jobs");
    await row("Remote Jobs", "The job wants to change NOTES.md").click();
    const reader = framesOf(editor);
    await reader.studio.getByText("+From afar").waitFor();
    await screenshot("team-job-approval");
    await reader.button("Allow once").click();
    await row("Remote Jobs", "write the notes, Done, 1 file").waitFor();
    await toast("has ended: Done").getByRole("button", { name: "Review" }).click();
    await page.locator(".monaco-diff-editor .modified .view-line", { hasText: /From\safar/ }).waitFor();
    await screenshot("team-job-review");
    assert.equal(team.exists("NOTES.md"), false);
  });

  it("goes back to the machine's chat", async () => {
    const { sees } = editor;
    const { toast } = partsOf(editor);
    await toast("the chat has left laptop").getByRole("button", { name: "Back to laptop" }).click();
    await editor.showSidebar("chat");
    await sees("Counted.");
  });

  it("reports a revoked token, and disconnects", async () => {
    const { page, sees, screenshot } = editor;
    await team.operate("revoke", acme.id);
    await sees("has refused the token");
    await screenshot("team-revoked");
    await page.locator(".notification-toast").getByRole("button", { name: "Disconnect" }).click();
    await status().waitFor({ state: "detached" });
    await editor.sees("1 file");
  });
});
