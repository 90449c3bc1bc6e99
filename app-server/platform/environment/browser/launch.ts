import { statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import type { Browser } from "playwright-core";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import { oneLine } from "../../../../shared/util/truncate";
import { within } from "../paths";

/** The headless shell comes first, as it starts faster. Ubuntu's `chromium-browser` may only be a stub for a snap. */
const PROGRAMS = [
  ...["chromium-headless-shell", "chrome-headless-shell", "google-chrome", "google-chrome-stable", "chromium"],
  ...["microsoft-edge", "microsoft-edge-stable", "chromium-browser", "chrome", "msedge"],
];
const MAC_APPS = ["Google Chrome", "Microsoft Edge", "Chromium"];
const WINDOWS_FILES = [
  "Google/Chrome/Application/chrome.exe",
  "Microsoft/Edge/Application/msedge.exe",
  "Chromium/Application/chrome.exe",
];
const LINUX_FILES = ["/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium"];

/** All that a browser needs of the user's variables. */
const KEPT_VARIABLES =
  /^(PATH|HOME|USER|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|FONTCONFIG_\w+|LD_LIBRARY_PATH|CHROME_DEVEL_SANDBOX|System(Root|Drive)|windir|(LOCAL)?APPDATA|USERPROFILE|Program(Files.*|Data))$/i;

const SWITCHES = [
  // Only a context's proxy can be reached, so the browser's own requests and its DNS prefetches go nowhere.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--no-proxy-server",
  // WebRTC and QUIC would send UDP past the proxy. The headless shell knows the first switch, and Chrome the second.
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--disable-quic",
  // A dev server's certificate is usually self-signed.
  "--allow-insecure-localhost",
];
const START_TIMEOUT_MS = 60_000;

/** The session can write to `workDir`, so a program there is never taken for the browser. */
export function findBrowser(named: string | undefined, workDir: string, variables: NodeJS.ProcessEnv): string {
  const folders = (variables.PATH ?? variables.Path ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !/[/\\]node_modules[/\\]/.test(folder))
    .filter((folder) => workDir === "/" || within(workDir, folder) === undefined);
  const ending = process.platform === "win32" ? ".exe" : "";
  const onPath = (name: string): string[] => folders.map((folder) => join(folder, name + ending));
  const path = named?.replace(/^~(?=[/\\])/, homedir);
  const given = path && (isAbsolute(path) ? [path] : onPath(path));
  const found = (given || [...PROGRAMS.flatMap(onPath), ...usualPlaces(variables)]).find(isFile);
  if (found) return found;
  throw new TillerError(
    "notFound",
    named
      ? `There is no browser at ${named}, so the user must correct the setting browser.path.`
      : "This machine has no Chrome, Edge or Chromium, so the user must install one, or name it in the setting browser.path.",
  );
}

function usualPlaces(variables: NodeJS.ProcessEnv): string[] {
  if (process.platform === "darwin")
    return MAC_APPS.flatMap((name) =>
      ["/", homedir()].map((base) => join(base, "Applications", `${name}.app`, "Contents/MacOS", name)),
    );
  if (process.platform !== "win32") return LINUX_FILES;
  const bases = Object.keys(variables).filter((name) => /^(ProgramFiles(\(x86\))?|LOCALAPPDATA)$/i.test(name));
  return WINDOWS_FILES.flatMap((file) => bases.map((name) => join(variables[name] ?? "", file)));
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    // A folder on the PATH may be missing, or closed to this user.
    return false;
  }
}

/** The browser is driven through a pipe, and exits when that closes, however the server ends. */
export async function launchBrowser(program: string, variables: NodeJS.ProcessEnv): Promise<Browser> {
  const { chromium } = await import("playwright-core");
  try {
    return await chromium.launch({
      executablePath: program,
      headless: true,
      // Chromium refuses to start its sandbox as root.
      chromiumSandbox: process.getuid?.() !== 0,
      args: SWITCHES,
      env: Object.fromEntries(Object.entries(variables).filter(([name]) => KEPT_VARIABLES.test(name))),
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: START_TIMEOUT_MS,
    });
  } catch (error) {
    throw new TillerError("unavailable", `The browser ${program} cannot start: ${causeOf(messageOf(error))}.`);
  }
}

function causeOf(message: string): string {
  if (/No usable sandbox|sandboxing failed|Failed to move to new namespace|SUID sandbox/i.test(message))
    return "this system does not let it use its own sandbox, so the user must allow user namespaces or install the system's own package of it";
  const printed = /\[err\] (.+)/.exec(message)?.[1];
  return oneLine(printed ?? message.replace(/^browserType\.launch: |\n[^]*/g, ""), 300).replace(/\.$/, "");
}
