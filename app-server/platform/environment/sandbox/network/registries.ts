// Finds the registries that the user's own package managers are set to use. A project's files do not count, because the
// model can edit them.

import { homedir } from "node:os";
import { join } from "node:path";
import { textAt } from "../files";
import { nameOf, portOf } from "./target";

const REGISTRY_VARIABLE =
  /^((npm|pnpm)_config_.*registry|(yarn|bun|corepack)_\w*registry\w*|(pip|uv|cargo)_\w*index(_url)?|goproxy)$/i;
const REGISTRY_SETTING = /registry(server)?$|index([-_]url)?$|^url$|^goproxy$/i;
const CODE_HOST =
  /^(www\.)?(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|gitee\.com)$|\.githubusercontent\.com$/;

export function configuredRegistries(variables: NodeJS.ProcessEnv): string[] {
  const inVariables = Object.entries(variables).flatMap(([name, value = ""]) =>
    REGISTRY_VARIABLE.test(name) ? value : [],
  );
  const inFiles = settingsFiles(variables).flatMap((file) => registryLines(textAt(file) ?? ""));
  const addresses = [...inVariables, ...inFiles].flatMap((text) => text.match(/https?:\/\/[^\s"',|\]]+/g) ?? []);
  const hosts = addresses
    .filter((address) => URL.canParse(address))
    .map((address) => new URL(address))
    .filter(({ hostname }) => !CODE_HOST.test(hostname) && !hostname.includes("*"))
    .map((url) => nameOf({ host: url.hostname, port: portOf(url) }));
  return [...new Set(hosts)];
}

function settingsFiles(variables: NodeJS.ProcessEnv): string[] {
  const home = variables.HOME || homedir();
  const config = variables.XDG_CONFIG_HOME || join(home, ".config");
  const cargo = variables.CARGO_HOME || join(home, ".cargo");
  const named = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"];
  return [
    ...[".npmrc", ".yarnrc", ".yarnrc.yml", ".pip/pip.conf"].map((name) => join(home, name)),
    ...["pip/pip.conf", "uv/uv.toml", "go/env", "pnpm/rc", "pnpm/config.yaml"].map((name) => join(config, name)),
    ...["pip/pip.conf", "go/env"].map((name) => join(home, "Library/Application Support", name)),
    ...["config.toml", "config"].map((name) => join(cargo, name)),
    ...["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf", "/etc/uv/uv.toml"],
    ...named.flatMap((name) => variables[name] || []),
  ];
}

/** The files are INI, TOML or YAML. In all of them, a line that starts with an address continues the setting above it. */
function registryLines(text: string): string[] {
  let setting = "";
  return text.split("\n").flatMap((whole) => {
    const line = whole.replace(/(^|\s)[#;].*/, "").trim();
    if (line && !/^["']?https?:/.test(line)) setting = /^["']?([^\s="']*?)["']?(:?\s|=|:$)/.exec(line)?.[1] ?? "";
    return REGISTRY_SETTING.test(setting) ? line : [];
  });
}
