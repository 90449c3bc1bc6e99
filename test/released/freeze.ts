// `npm run freeze`: records this version's contract, and a home that it has used, for every later version to honour.

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { callTools, connect, say } from "../support/tiller";
import { bash, editLine, lines, write } from "../support/work";
import { createWorld, ROOT } from "../support/world";
import { contractFacts } from "./contract";
import { baseOf, readAll } from "./home";

const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const folder = join(import.meta.dirname, version);
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "contract.txt"), `${(await contractFacts()).join("\n")}\n`);

const CALLS = {
  edit: [editLine("a.txt", 3, "three"), bash("echo made > made.txt; seq 20000")],
  remember: [
    ["ProposeMemory", { content: "Prices are in cents." }],
    ["ProposeMemory", { content: "测试用 node:test。" }],
  ],
  delegate: [["Agent", { description: "Look", prompt: "Look around." }]],
  isolated: [write("b.txt", "new\n")],
  ask: [bash("echo allowed > allowed.txt")],
};
await using world = await createWorld({
  base: baseOf(version),
  git: true,
  files: { "a.txt": lines(), ".tiller/agents/tester.md": "---\ndescription: Runs the tests\n---\nRun them.\n" },
  settings: {
    permissions: [{ toolName: "Bash", pattern: "rm *", behavior: "deny" }],
    triggers: { sources: { mail: { ignore: [{ sender: "bot" }] } } },
  },
  model({ messages, tools }) {
    const calls = tools.length && messages.at(-1).role === "user" && CALLS[/do (\w+)/.exec(messages.at(-1).text)?.[1]];
    return calls ? callTools(...calls) : say("A sparrow, 麻雀.");
  },
});
const app = await connect(world);
const open = (sessionId, more = {}) => app.openSession({ sessionId, permissionMode: "bypassPermissions", ...more });

const inPlace = await open("in-place");
for (const text of ["do edit", "do remember", "do delegate", "/compact"]) await inPlace.run(text);
const [{ proposalId }] = (await app.request("proposal/list", {})).items;
await app.request("proposal/apply", { proposalId, confirm: true });
await (await open("worktree", { autoWorktree: true })).run("do isolated");
await app.request("trigger/ingest", { cwd: world.project, source: "mail", id: "1", sender: "bot", text: "Hello." });
await open("goal", { permissionMode: "default" });
await app.request("goal/set", { sessionId: "goal", objective: "do ask", check: "test -e allowed.txt" });
await app.nextEvent("approval.requested");

writeFileSync(join(folder, "answers.json"), JSON.stringify(await readAll({ ...world, ...app })));
await app.kill();
for (const name of ["tiller/cache", "tiller/hosts", "shop/.git/hooks"])
  rmSync(join(world.base, name), { recursive: true, force: true });
execFileSync("tar", ["-czf", join(folder, "home.tar.gz"), "-C", world.base, "tiller", "shop"]);
