// These need bubblewrap on Linux, so they are not part of `npm test`.

import assert from "node:assert/strict";
import { idIn, startShell } from "../support/shell";

const SERVER = `require("http").createServer((_, response) => response.end("hi")).listen(39871, "127.0.0.1")`;

describe("the shell in the sandbox", () => {
  it("keeps its variables inside, and the user's secrets outside", async () => {
    await using app = await startShell({ git: true, files: { "sub/a": "" } });
    await app.request("folder/trust", { cwd: app.project, trusted: true });
    await app.sh("export OUTER=1 GH_TOKEN=$(echo k3Jx9Q)m2Zp7L HTTPS_PROXY=http://127.0.0.1:1");
    await app.setMode("auto");
    const first = await app.sh('cd sub; export INNER=2 LD_PRELOAD= HOME=/tmp; echo "$OUTER [$GH_TOKEN] $HTTPS_PROXY"');
    assert.match(
      first,
      /^1 \[\] http:\/\/127\.0\.0\.1:\d{4,}\n.*outside it for GH_TOKEN, HTTPS_PROXY.*\n.*HOME: the sandbox sets it/,
    );
    assert.equal(await app.sh('echo "${PWD##*/} $INNER"; ls "$TILLER_HOME" | grep -c shells; true'), "sub 2\n0");

    const command = 'echo "${PWD##*/} $OUTER [$INNER] $HTTPS_PROXY ${#GH_TOKEN}"';
    const { folder, result } = await app.answering("allow", "Bash", { command, outside_sandbox: true });
    assert.equal(folder, "sub");
    assert.match(
      result,
      /^sub 1 \[\] http:\/\/127\.0\.0\.1:1 12\n.*without what you set inside it for INNER, LD_PRELOAD/,
    );
  });

  it("has a terminal that is typed into unasked, and ports that can be awaited", async () => {
    await using app = await startShell({ git: true, files: { "server.js": SERVER }, door: "daemon" });
    await app.request("folder/trust", { cwd: app.project, trusted: true });
    await app.setMode("auto");
    const bash_id = idIn(await app.sh("bash --norc", { tty: true }));
    assert.match(await app.type(bash_id, "touch /etc/x; touch mine\n"), /Read-only file system.*waiting for input/s);
    assert.ok(app.exists("mine"));
    await app.type(bash_id, "node server.js &\n");
    assert.match(await app.call("BashOutput", { bash_id, wait_for_port: 39871 }), /Port 39871 is ready/);
    await app.setMode("default");
    assert.match((await app.answering("deny", "BashInput", { bash_id, text: "ls\n" })).reason, /typed into/);
  });
});
