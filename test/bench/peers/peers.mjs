// How each peer is installed, configured and launched, and what its tools are called.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { acpDriver, claudeDriver, codexDriver } from "./drivers.mjs";

/** @typedef {{name: string, args: object | string}} ToolCall */
/**
 * @typedef {object} Peer
 * @property {{name: string, version: string}} [npm] The pinned package.
 * @property {() => string | undefined} binary
 * @property {import('./drivers.mjs').Driver} driver
 * @property {(home: string, url: string) => {args: string[], env: Record<string, string>}} configure
 *   Writes the peer's settings under its scratch home, pointing it at the model's `url`.
 * @property {(home: string) => void} [confine] Turns its sandbox on, after `configure`.
 * @property {(command: string) => ToolCall} shell
 * @property {(path: string) => ToolCall} [read]
 */

export const PEERS_DIR = resolve(process.env.PEERS_DIR ?? join(tmpdir(), "tiller-peers"));

const KEY = "dummy-key";
const MODEL = "claude-sonnet-4-5";
const PLATFORM = `${process.platform}-${process.arch}`;
const CODEX_TARGET = `${process.arch === "arm64" ? "aarch64" : "x86_64"}-unknown-linux-musl`;

/** Native binaries are launched directly, so that no peer pays for its npm wrapper. */
const installed = (peer, ...path) => join(PEERS_DIR, peer, "node_modules", ...path);

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

const codexConfig = (url) => `
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
allow_login_shell = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
api_key_model_discovery = false
apps = false
plugins = false
remote_plugin = false

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`;

/** @type {Record<string, Peer>} */
export const peers = {
  tiller: {
    binary: () => findCommand(process.env.TILLER_BIN ?? join(import.meta.dirname, "../../../dist/server/tiller.cjs")),
    driver: acpDriver,
    configure: (home, url) => ({
      args: ["acp"],
      env: {
        TILLER_HOME: join(home, ".tiller"),
        TILLER_MODEL: `anthropic/${MODEL}`,
        TILLER_PERMISSION_MODE: "bypassPermissions",
        TILLER_PRICE_LIST_URL: `${url}/prices.json`,
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: KEY,
      },
    }),
    confine: (home) => write(join(home, ".tiller/settings.json"), { sandbox: true }),
    shell: (command) => ({ name: "Bash", args: { command } }),
    read: (path) => ({ name: "Read", args: { file_path: path } }),
  },

  codex: {
    npm: { name: "@openai/codex", version: "0.177.3" },
    binary: () => installed("codex", `@openai/codex-${PLATFORM}`, "vendor", CODEX_TARGET, "bin/codex"),
    driver: codexDriver,
    configure(home, url) {
      write(join(home, ".codex/config.toml"), codexConfig(url));
      return { args: ["app-server", "--strict-config"], env: { SCRIPTED_API_KEY: KEY } };
    },
    confine(home) {
      const file = join(home, ".codex/config.toml");
      write(file, readFileSync(file, "utf8").replace("danger-full-access", "workspace-write"));
    },
    shell: (cmd) => ({ name: "exec_command", args: { cmd } }),
  },

  opencode: {
    npm: { name: "opencode-ai", version: "1.19.5" },
    binary: () => installed("opencode", `opencode-${PLATFORM}`, "bin/opencode"),
    driver: acpDriver,
    configure: (_home, url) => ({
      args: ["acp", "--pure"],
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
        OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        OPENCODE_CONFIG_CONTENT: JSON.stringify({
          model: `anthropic/${MODEL}`,
          enabled_providers: ["anthropic"],
          provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: KEY } } },
          permission: "allow",
          share: "disabled",
        }),
        npm_config_offline: "true",
      },
    }),
    shell: (command) => ({ name: "bash", args: { command, description: "Run a command" } }),
    read: (path) => ({ name: "read", args: { filePath: path } }),
  },

  claude: {
    npm: { name: "@anthropic-ai/claude-code", version: "2.1.358" },
    binary: () => installed("claude", `@anthropic-ai/claude-code-${PLATFORM}`, "claude"),
    driver: claudeDriver,
    configure: (_home, url) => ({
      args: [
        "--print",
        "--verbose",
        "--include-partial-messages",
        "--input-format",
        "stream-json",
        "--output-format",
        "stream-json",
        "--permission-mode",
        "dontAsk",
        "--allowedTools",
        "Bash,Read",
        "--model",
        MODEL,
      ],
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: KEY,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_AUTOUPDATER: "1",
        DISABLE_ERROR_REPORTING: "1",
        DISABLE_TELEMETRY: "1",
      },
    }),
    confine: (home) => write(join(home, ".claude/settings.json"), { sandbox: { enabled: true } }),
    shell: (command) => ({ name: "Bash", args: { command } }),
    read: (path) => ({ name: "Read", args: { file_path: path } }),
  },

  cline: {
    npm: { name: "cline", version: "3.0.76" },
    binary: () => installed("cline", `@cline/cli-${PLATFORM}`, "bin/cline"),
    driver: acpDriver,
    configure(home, url) {
      const settings = { provider: "anthropic", model: MODEL, apiKey: KEY, baseUrl: `${url}/v1` };
      write(join(home, ".cline/data/settings/providers.json"), {
        version: 1,
        lastUsedProvider: "anthropic",
        providers: { anthropic: { settings, updatedAt: new Date().toISOString(), tokenSource: "manual" } },
      });
      write(join(home, ".cline/data/settings/global-settings.json"), {
        telemetryOptOut: true,
        autoUpdateEnabled: false,
      });
      return {
        args: ["--acp", "--auto-approve", "true"],
        env: {
          CLINE_PROVIDER: "anthropic",
          CLINE_MODEL: MODEL,
          CLINE_API_KEY: KEY,
          CLINE_NO_AUTO_UPDATE: "1",
          CLINE_TELEMETRY_DISABLED: "1",
        },
      };
    },
    shell: (command) => ({ name: "run_commands", args: { commands: [command] } }),
    read: (path) => ({ name: "read_files", args: { files: [{ path }] } }),
  },
};

/** Peers get their own PATH and folder, so a command is made absolute first. @param {string} command */
function findCommand(command) {
  const folders = command.includes("/") ? ["."] : (process.env.PATH ?? "").split(":");
  return folders.map((folder) => resolve(folder, command)).find(existsSync);
}

/** @param {string} name */
export const isInstalled = (name) => existsSync(peers[name].binary() || "");

/** The version on disk, which may differ from the pin. @param {string} name @returns {string} */
export function versionOf(name) {
  const { npm } = peers[name];
  return npm ? JSON.parse(readFileSync(installed(name, npm.name, "package.json"), "utf8")).version : "local";
}

/**
 * Nothing of the caller's environment reaches a peer.
 * @param {string} name
 * @param {{home: string, tmp: string, cwd: string, variables?: Record<string, string>, isSandboxed?: boolean}} folders
 * @param {string} url
 * @returns {import('./stdio.mjs').Launch}
 */
export function launchOf(name, { home, tmp, cwd, variables, isSandboxed }, url) {
  const { args, env } = peers[name].configure(home, url);
  if (isSandboxed) peers[name].confine?.(home);
  const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
  return {
    command: peers[name].binary(),
    args,
    cwd,
    env: {
      PATH,
      HOME: home,
      TMPDIR: tmp,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      DO_NOT_TRACK: "1",
      ...env,
      ...variables,
    },
  };
}
