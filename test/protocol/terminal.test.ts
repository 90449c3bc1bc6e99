import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { idIn, startShell } from "../support/shell";

const TTY = { tty: true };

/** Reads a command as an editor's terminal does, until its text matches. */
async function watch(app, callId: string, wanted: RegExp) {
  for (let [after, all] = [0, ""]; ;) {
    const read = await app.request("terminal/read", { sessionId: app.sessionId, callId, after });
    [after, all] = [read.next, all + read.text];
    if (wanted.test(all + (read.outcome ?? ""))) return { ...read, text: all };
    assert.equal(read.outcome, undefined, all);
  }
}

describe("a command in a terminal", () => {
  it("returns when it waits for input and no sooner, and ends with its last answer", async () => {
    await using app = await startShell();
    const first = await app.sh(
      `test -t 1 && sleep 0.6; read -p 'Name? ' a; read -p 'Age? ' b; echo "$a is $b"; exit 4`,
      TTY,
    );
    assert.match(first, /^Name\?\n\(It is waiting for input\. Answer with BashInput\.\)\nbash_id: b\w{5}$/);
    const id = idIn(first);
    assert.match(await app.type(id, "Ad"), /Send \\n for Enter/);
    assert.match(await app.type(id, "a\n"), /^Name\? Ada\nAge\?\n\(It is waiting/);
    assert.equal(await app.type(id, "36\n"), "Age? 36\nAda is 36\n(Exit code 4.)");
    assert.deepEqual([(await app.state()).background, app.model.requests.length], [[], 8]);
    assert.match(await app.type(id, "x"), /may have ended/);
    assert.match(await app.sh("export A=1; seq 5000", TTY), /^1\n2\n.*\n5000$/s);
    assert.deepEqual((await app.state()).shell.variables, ["A"]);
  });

  it("drives an interpreter and a full-screen program, with control keys", async () => {
    const menu = String.raw`printf '\033[?1049h\033[?1h\033[6n'; read -sdR; row=1
while printf '\033[2J\033[HMenu\033[3;5Hrow %d' $row; read -rsn3 key; do [ "$key" = $'\033OB' ] && row=2; done`;
    await using app = await startShell({ files: { "menu.sh": menu } });
    const node = idIn(await app.sh("node", TTY));
    assert.match(await app.type(node, "6 * 7\n"), /^> 6 \* 7\n42\n>\n\(It is waiting/);
    assert.match(await app.type(node, "\u0004"), /\(Exit code 0\.\)$/);
    const shown = await app.sh("bash menu.sh", TTY);
    assert.match(shown, /^Menu\n\n {4}row 1\n\(/);
    assert.match(await app.type(idIn(shown), "\u001b[B"), /^Menu\n\n {4}row 2\n\(/);
    assert.match(await app.type(idIn(shown), "^C"), /\(Exit code 130\.\)$/);
  });

  it("gives Enter and the arrows one at a time to a program that takes each read for one key", async () => {
    const program = `process.stdin.setRawMode(true).on("data", (key) => console.log(JSON.stringify(String(key))));`;
    await using app = await startShell({ files: { "keys.js": program } });
    const id = idIn(await app.sh("node keys.js", TTY));
    const lines = (await app.type(id, "my app\n\u001b[B\u001b[B\n")).split("\n");
    assert.deepEqual(
      lines.slice(0, 5),
      ["my app", "\r", "\u001b[B", "\u001b[B", "\r"].map((key) => JSON.stringify(key)),
    );
  });

  it("is no way around the policy, and what is typed into it can be rewound", async () => {
    const permissions = [
      { toolName: "Bash", pattern: "git push *", behavior: "deny" },
      { toolName: "Bash", pattern: "echo *", behavior: "allow" },
      { toolName: "Read", pattern: "sub/private.txt", behavior: "deny" },
    ];
    await using app = await startShell({
      files: { "sub/a.txt": "one\n", "sub/private.txt": "" },
      settings: { permissions },
    });
    const bash_id = idIn((await app.answering("allow", "Bash", { command: "bash --norc", ...TTY })).result);
    assert.match(await app.type(bash_id, "git push origin\n"), /^Denied/);
    await app.type(bash_id, "git pu");
    assert.match(await app.type(bash_id, "sh origin\n"), /^Denied/);
    assert.match(
      (await app.answering("deny", "BashInput", { bash_id, text: "X\u007fsh\n" })).reason,
      /cannot be checked/,
    );
    await app.type(bash_id, "\u0003");
    await app.type(bash_id, "cd sub\n");
    if (process.platform === "linux") assert.match(await app.type(bash_id, "cat private.txt\n"), /^Denied/);

    await app.setMode("plan");
    assert.match(await app.type(bash_id, "ls\n"), /^Denied\. Plan mode/);
    await app.setMode("acceptEdits");
    const asked = await app.answering("allow", "BashInput", { bash_id, text: "echo two > a.txt\n" });
    assert.deepEqual([asked.access, asked.alwaysRules, app.readFile("sub/a.txt")], ["execute", [], "two\n"]);
    const { checkpointId } = (await app.request("checkpoint/list", { sessionId: app.sessionId })).items.at(-1);
    assert.equal(await app.call("KillShell", { bash_id }), "Stopped.");
    await app.request("checkpoint/restore", { checkpointId, scope: "files", confirm: true });
    assert.equal(app.readFile("sub/a.txt"), "one\n");
  });

  it("calls the user to a password, and keeps all that they type from the model and the log", async () => {
    await using app = await startShell();
    const { sessionId } = app;
    const command = `read -sp 'Kennwort: ' a; echo; read -ep 'Who? ' b; read -p 'Sure? ' c; echo "\${#a} $b \${#c} $(stty size)"`;
    const first = await app.sh(command, TTY);
    assert.match(first, /waiting for a password, which the user has been asked to type/);
    const { callId } = await app.nextEvent("background.prompted", ({ wantsPassword }) => wantsPassword);
    assert.deepEqual((await app.request("session/list", {})).items[0].passwordFor, { callId, command });

    const type = async (text: string) => {
      for (const key of text) await app.request("terminal/write", { sessionId, callId, text: key });
    };
    await app.request("terminal/resize", { sessionId, callId, columns: 90, rows: 20 });
    const waited = await app.begin("BashOutput", { bash_id: idIn(first), timeout: 60_000 });
    await type("open-sesame\r");
    assert.match(await waited(), /Who\?\n\(It is waiting for input/);
    await app.nextEvent("background.prompted", ({ wantsPassword }) => !wantsPassword);
    await type("Rumpelx\u007fstiltskin\r");
    await watch(app, callId, /Sure/);
    await type("zq\r");
    assert.match((await watch(app, callId, /Exit code 0/)).text, /Sure\? zq\r\n11 Rumpelstiltskin 2 20 90/);
    await app.nextEvent("turn.ended");
    const hidden = "[typed by the user]";
    assert.ok(app.model.lastUserText().includes(`Who? ${hidden}\nSure? ${hidden}\n11 ${hidden} 2 20 90`));
    assert.deepEqual(["open-sesame", "Rumpel", "? zq"].filter(app.hasLeaked), []);
  });
});

describe("a command without a terminal", () => {
  it("can be watched while it runs, with its colours and without its secrets, and takes no input", async () => {
    await using app = await startShell({ files: { ".env": "API_TOKEN=k3Jx9Qm2Zp7Lw4Vb\n" } });
    const command = String.raw`printf '\033[32mok\033]52;c;eA==\007\n'; cat .env; until [ -e go ]; do sleep 0.02; done; echo end`;
    const result = await app.begin("Bash", { command });
    const { callId } = await app.nextEvent("tool.started");
    assert.equal((await watch(app, callId, /\]\r\n/)).takesInput, false);
    const refusal = await app.refusal("terminal/write", { sessionId: app.sessionId, callId, text: "y" });
    assert.match(refusal.message, /no terminal/);
    app.writeFile("go", "");
    await result();
    const { text } = await watch(app, callId, /Exit code 0/);
    assert.equal(text.replace(/ \w{4}\]/, "]"), "\u001b[32mok\r\nAPI_TOKEN=[secret API_TOKEN]\r\nend\r\n");
  });
});

describe("waiting for a background command", () => {
  it("ends with a pattern, a port, the time limit, a message, Stop or the command", async () => {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    probe.close();
    const server = `require("net").createServer().listen(${port}, "127.0.0.1", () => process.stdin.resume());
require("fs").watch(".", (_, name) => name === "edit" ? console.log("compiled in 5 ms") : name === "quit" && process.exit(2));`;
    await using app = await startShell({ files: { "server.js": server } });
    const { sessionId } = app;
    const command = "sleep 0.4; echo booting; until [ -e go ]; do sleep 0.02; done; node server.js";
    const first = await app.sh(command, { run_in_background: true });
    assert.match(first, /^booting\n\(It is running in the background\.\)/);
    const bash_id = idIn(first);
    const wait = (more) => app.begin("BashOutput", { bash_id, ...more });
    assert.match(await (await wait({ wait_for_pattern: "boot" }))(), /pattern has appeared/);
    assert.match(await (await wait({ wait_for_port: port, timeout: 50 }))(), /After 0\.05 s, port \d+ is not open/);
    let result = await wait({ wait_for_port: port });
    app.writeFile("go", "");
    assert.match(await result(), /Port \d+ is ready\.\)\n\(Still running/);
    result = await wait({ wait_for_pattern: "compiled in \\d+" });
    app.writeFile("edit", "");
    assert.match(await result(), /^compiled in 5 ms\n.*pattern has appeared/s);

    const waiting = async () => {
      const { seq } = await app.state();
      const ended = await wait({ wait_for_pattern: "[never" });
      await app.nextEvent("tool.started", (event) => event.seq > seq);
      return ended;
    };
    result = await waiting();
    await app.request("turn/steer", { sessionId, text: "Never mind." });
    assert.match(await result(), /A message arrived/);
    result = await waiting();
    await app.request("turn/cancel", { sessionId });
    assert.equal(await result(), "Stopped.");
    result = await waiting();
    app.writeFile("quit", "");
    assert.match(await result(), /the pattern has not appeared\.\)\n\(Exit code 2\.\)$/);
    assert.equal(app.events.filter(({ message }) => message?.source === "task").length, 0);
  });
});
