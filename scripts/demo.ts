// `npm run demo` fixes a failing test in a sample project, with a scripted model. It touches none of the user's own
// files, sessions or editor profile. If no editor is installed, it runs in the terminal.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say, type Reply, type SeenRequest } from "../test/support/model/script";
import { FIX_THE_TEST, SHOP } from "../test/support/shop";
import { createWorld, TILLER } from "../test/support/world";
import { findEditor, invocation, runOrExit } from "./editors.mjs";

const PROMPT = "fix the failing test";
const LABEL = "**Scripted demo.** No model is running: these replies are the same whatever you type.";

function nextReply({ messages }: SeenRequest): Reply {
  const step = messages.filter(({ role }) => role === "assistant").length;
  const isOffScript = messages.some(
    ({ role, text }) => role === "tool" && /^(The user denied|Denied|Not run|old_string)|\(Exit code/.test(text),
  );
  const reply = (!isOffScript && FIX_THE_TEST[step]) || say("The script ends here. Start a new chat to play it again.");
  return { ...reply, text: step ? reply.text : `${LABEL}\n\n${reply.text}`, pace: () => sleep(35) };
}

const world = await createWorld({ files: SHOP, git: true, model: nextReply, needsKey: false });
const providers = { demo: { baseUrl: `${world.model.url}/v1` } };
world.writeFile(join(world.home, "settings.json"), JSON.stringify({ providers }));
const env = {
  ...process.env,
  TILLER_HOME: world.home,
  TILLER_MODEL: "demo/scripted",
  TILLER_PERMISSION_MODE: "default",
};

async function run(program: string, args: string[]): Promise<void> {
  await once(spawn(...invocation(program, args, { cwd: world.project, env })), "exit");
}

async function playInEditor({ name, path, isWeb }: { name: string; path: string; isWeb: boolean }): Promise<void> {
  const data = join(world.base, "profile");
  const profile = ["--user-data-dir", data, "--extensions-dir", join(data, "extensions")];
  const settings = { "tiller.autoWorktree": true, "workbench.startupEditor": "none", "chat.disableAIFeatures": true };
  world.writeFile(join(data, "User/settings.json"), JSON.stringify(settings));
  runOrExit(path, [...profile, "--install-extension", resolve("tiller.vsix")]);
  console.log(
    `\nOpening ${name}. Type "${PROMPT}" in Tiller's chat, behind the boat in the activity bar. ${isWeb ? "Press Ctrl-C" : "Close the window"} to end.\n`,
  );
  await run(path, [...profile, "--disable-workspace-trust", isWeb ? "--open" : "--wait", world.project]);
}

async function playInTerminal(): Promise<void> {
  const tiller = (...args: string[]): Promise<void> => run(process.execPath, [TILLER, ...args]);
  // Without a terminal nobody could answer, and the script's two calls are known.
  const mode = process.stdin.isTTY ? "default" : "bypassPermissions";
  console.log(
    `No editor was found, so it plays here.\n\n$ tiller run --worktree --permission-mode ${mode} "${PROMPT}"\n`,
  );
  await tiller("run", "--worktree", "--session", "demo", "--permission-mode", mode, PROMPT);
  console.log(`\nThe project's own files so far: ${world.git("status", "--short") || "unchanged"}\n\n$ tiller apply`);
  await tiller("apply", "demo");
  console.log(world.git("diff"));
}

console.log("\nThis demo is scripted: no model runs, and no key is used.");
process.on("SIGINT", () => undefined); // The child ends, and the clean-up below still runs.
const editor = findEditor();
await (editor ? playInEditor(editor) : playInTerminal());
await world[Symbol.asyncDispose]();
