// Finds or installs the editor that the tests drive. If there is none, the tests fail and say why.

import { downloadAndUnzipVSCode } from "@vscode/test-electron";
import { execFileSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { findProgram } from "../../../scripts/editors.mjs";
import { CACHE, programAt } from "../../../scripts/programs";

const CODE_SERVER_VERSION = "4.114";
/** The headless shell comes first, as it needs less processor time than a whole browser. */
const BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

export type Installation = { desktop: string } | { codeServer: string; chromium: string };

let found: Promise<Installation>;

export function installEditor() {
  return (found ??= choose().then((installation) => {
    console.log(`  Driving ${Object.values(installation).join(" in ")}`);
    return installation;
  }));
}

async function choose(): Promise<Installation> {
  const hasScreen = process.platform !== "linux" || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  if (hasScreen && !process.env.CODE_SERVER) {
    try {
      return { desktop: installedVsCode() ?? (await downloadAndUnzipVSCode({ cachePath: join(CACHE, "vscode") })) };
    } catch (error) {
      console.log(`  VS Code cannot be downloaded (${error.message}), so code-server is used.`);
    }
  }
  return {
    codeServer: programAt("code-server", `code-server=${CODE_SERVER_VERSION}`, "CODE_SERVER"),
    chromium: chromium(),
  };
}

/** `code` on the PATH is a script in the `bin` folder beside the program. */
function installedVsCode() {
  const script = findProgram("code");
  const beside = script ? ["code", "Code.exe"].map((name) => resolve(realpathSync(script), "../..", name)) : [];
  const mac = ["Code", "Electron"].map((name) => `/Applications/Visual Studio Code.app/Contents/MacOS/${name}`);
  return [...beside, ...mac].find((path) => existsSync(path));
}

export function chromium() {
  const present = process.env.CHROMIUM ?? BROWSERS.map(findProgram).find(Boolean);
  if (present) return present;
  if (!findProgram("apt-get") || process.getuid?.() !== 0) {
    throw new Error("The tests need a browser. Install Chromium, or set CHROMIUM to its path.");
  }
  execFileSync("sh", ["-c", "apt-get update -qq && apt-get install -y -qq chromium-headless-shell"], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  return findProgram("chromium-headless-shell");
}
