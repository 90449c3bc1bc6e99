import { isCredentialName } from "../../secrets/credentials";
import { findByFormat } from "../../secrets/formats";

/** The addresses of the user's agents, desktop, editor and proxy, and settings that would point git elsewhere. */
const OUTSIDE_ADDRESS =
  /^(SSH_|GPG_|GNUPGHOME$|DBUS_|DOCKER_|CONTAINER_HOST$|KUBECONFIG$|VSCODE_|CURSOR_|ELECTRON_|WSL_INTEROP$|TMUX|STY$|NVIM|KRB5|DISPLAY$|WAYLAND_|XAUTHORITY$|XDG_RUNTIME_DIR$|NODE_CHANNEL_|TE?MP$|GIT_(CONFIG|DIR$|WORK_TREE$|INDEX_FILE$|SSH))|ASKPASS|^(https?|all|ftp|no)_proxy$/i;
const URL_LOGIN = /(?<=:\/\/)[^\s/]+@/g;
const REGISTRY_ADDRESS = /registry|index|^GOPROXY$/i;
/** Names that only sound like those of secrets. */
const HARMLESS = /^(OLDPWD|PATH|COREPACK_INTEGRITY_KEYS)$/;
/** What a sandbox sets for its home, its proxy and its certificates. */
const SET_BY_SANDBOX =
  /^(HOME|TMPDIR|XDG_CONFIG_HOME|NODE_(OPTIONS|USE_ENV_PROXY|EXTRA_CA_CERTS)|(\w+_)?(https?|all|no)_proxy|npm_config_(proxy|cafile)|\w*SSL_CERT_FILE|\w+_CA_BUNDLE|\w+_CAINFO|(PIP|DENO)_CERT)$/i;

export function isSetBySandbox(name: string): boolean {
  return SET_BY_SANDBOX.test(name);
}

export function withoutUrlLogins(text: string): string {
  return text.replace(URL_LOGIN, "");
}

export function looksSecret(name: string, value: string): boolean {
  if (HARMLESS.test(name)) return false;
  return isCredentialName(name) || value.includes("PRIVATE KEY") || findByFormat(value).length > 0;
}

/** The variables that a confined command may have. A registry's address is kept without its login. */
export function confinedVariables(all: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(all)
    .map(([name, value = ""]) => [name, REGISTRY_ADDRESS.test(name) ? withoutUrlLogins(value) : value] as const)
    .filter(([name, value]) => !OUTSIDE_ADDRESS.test(name) && !looksSecret(name, value));
  return Object.fromEntries(kept);
}
