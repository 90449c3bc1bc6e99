// Starts an editor on a fresh profile with the packed VSIX installed, and gives its window as a Playwright page.

import { resolveCliPathFromVSCodeExecutablePath } from "@vscode/test-electron";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { _electron, chromium } from "playwright-core";
import { COMPILED, ROOT, type World } from "../world";
import { installEditor } from "./install";
import { collectPageErrors } from "./page-errors";

const WINDOW = { width: 1280, height: 860 };

const QUIET_SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.cursorBlinking": "solid",
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "json.schemaDownload.enable": false,
  "npm.fetchOnlinePackageInfo": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.enabled": false,
  "telemetry.telemetryLevel": "off",
  "typescript.disableAutomaticTypeAcquisition": true,
  "update.mode": "none",
  "window.dialogStyle": "custom",
  "workbench.enableExperiments": false,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
};

/** What the first editor of a run has installed, which the others get a copy of. */
let installed: string;

export async function launchEditor(world: World, settings: object, opened: string, extension?: string) {
  const installation = await installEditor();
  const at = (name: string) => join(world.base, "editor", name);
  world.writeFile(at("data/User/settings.json"), JSON.stringify({ ...QUIET_SETTINGS, ...settings }));
  copyFileSync(join(ROOT, "tiller.vsix"), at("tiller.vsix"));
  const profile = ["--user-data-dir", at("data"), "--extensions-dir", at("extensions")];
  async function install(cli, env) {
    await installTiller(cli, env);
    if (!extension) return;
    // Without its list of extensions, the editor takes whatever lies in the folder.
    cpSync(extension, at("extensions/tests.extension-1.0.0"), { recursive: true });
    rmSync(at("extensions/extensions.json"));
  }
  async function installTiller(cli, env) {
    if (installed) return cpSync(installed, at("extensions"), { recursive: true });
    await promisify(execFile)(cli, [...profile, "--install-extension", at("tiller.vsix")], { env });
    installed = mkdtempSync(join(tmpdir(), "tiller-extensions-"));
    process.once("exit", () => rmSync(installed, { recursive: true }));
    cpSync(at("extensions"), installed, { recursive: true });
  }
  const launch = "desktop" in installation ? launchDesktop : launchCodeServer;
  return launch(installation, world, opened, profile, install);
}

async function launchDesktop({ desktop }, world, opened, profile, install) {
  const { DISPLAY, WAYLAND_DISPLAY, XAUTHORITY, XDG_RUNTIME_DIR } = process.env;
  const env = { ...world.env, DISPLAY, WAYLAND_DISPLAY, XAUTHORITY, XDG_RUNTIME_DIR };
  await install(resolveCliPathFromVSCodeExecutablePath(desktop), env);
  const flags = ["--no-sandbox", "--use-inmemory-secretstorage", "--skip-release-notes"];
  const app = await _electron.launch({ executablePath: desktop, env, args: [...profile, ...flags, opened] });
  const page = await app.firstWindow();
  collectPageErrors(page);
  await page.setViewportSize(WINDOW);
  return { page, close: () => app.close() };
}

async function launchCodeServer({ codeServer, chromium: executablePath }, world, opened, profile, install) {
  // conda-forge's launcher runs the first `node` on the PATH, and its own lies beside it.
  const PATH = dirname(codeServer) + delimiter + world.env.PATH;
  const env = { ...world.env, PATH, EXTENSIONS_GALLERY: "{}", NODE_COMPILE_CACHE: COMPILED };
  await install(codeServer, env);
  const flags = [
    "--auth=none",
    "--bind-addr=127.0.0.1:0",
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-proxy",
  ];
  const server = spawn(codeServer, [...profile, ...flags], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const endServer = () => server.exitCode ?? server.signalCode ?? process.kill(-server.pid, "SIGKILL");
  process.once("exit", endServer);

  const offline = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  const [address, browser] = await Promise.all([
    addressOf(server),
    chromium.launch({ executablePath, args: ["--disable-gpu", ...offline] }),
  ]);
  const page = await browser.newPage({
    viewport: WINDOW,
    // With no GPU, each frame of a spinner is drawn by the processor.
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    // code-server would spend seconds compressing the editor for each fresh browser.
    extraHTTPHeaders: { "Accept-Encoding": "identity" },
  });
  collectPageErrors(page);
  await page.goto(
    `${address}/?${opened.endsWith(".code-workspace") ? "workspace" : "folder"}=${encodeURIComponent(opened)}`,
    { timeout: 120_000 },
  );

  async function close() {
    await browser.close();
    process.off("exit", endServer);
    if (endServer() === true) await once(server, "exit");
  }
  return { page, close };
}

function addressOf(server): Promise<string> {
  return new Promise((resolve, reject) => {
    createInterface(server.stdout).on("line", (line) => {
      const [, address] = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line) ?? [];
      if (address) resolve(address);
    });
    server.once("exit", (code) => reject(new Error(`code-server ended with ${code} before it listened.`)));
  });
}
