// What a confined environment sees of this machine, as arguments for bubblewrap.

import { lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { within } from "../../platform/environment/paths";
import { installFolder, privateFolder } from "../../platform/installation";

export interface Confines {
  /** Tiller's own folder, which is made if need be. */
  home: string;
  /** Writable. These and `readable` must exist, and appear at their real paths. */
  folders?: string[];
  readable?: string[];
  /** This machine's whole network, with its loopback. */
  network?: boolean;
  /** `HOME` names an empty folder that lasts as long as the process. */
  variables?: NodeJS.ProcessEnv;
  mountHomeAt?: string;
}

const PROGRAMS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/** The rest of /etc may hold passwords and keys. */
const SETTINGS = [
  ...["alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "hosts"],
  ...["resolv.conf", "services", "protocols", "localtime", "os-release", "mime.types", "fonts"],
  ...["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "ca-certificates"],
].map((name) => `/etc/${name}`);
/** Every confined environment can read these. */
export const SYSTEM_PATHS = [...PROGRAMS, ...SETTINGS];

/** Root may write these without any capability. Covering them for others would only keep a nested sandbox from starting. */
const KERNEL_SETTINGS = ["/proc/sys", "/proc/sysrq-trigger"];
const SAFE_VARIABLES = /^(LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;
const SYSTEM_SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const INSTALLED_AT = "/run/tiller";

/** The variables are not among the arguments, which every user of the machine can read. */
export function bubblewrapCall(confines: Confines): { args: string[]; env: NodeJS.ProcessEnv } {
  const { folders = [], readable = [], network, variables } = confines;
  const [home, node] = [realpathSync(privateFolder(confines.home)), process.execPath];
  const homeInside = confines.mountHomeAt ?? home;
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => SAFE_VARIABLES.test(name))),
    PATH: `${SYSTEM_SEARCH_PATH}:${dirname(node)}`,
    ...variables,
    HOME: variables?.HOME ?? "/home/tiller",
  };
  const bind = (flag: string, from: string, to = from): string[] => [flag, from, to];
  // A later mount covers an earlier one, so outer folders go first.
  const mounts = [
    ["--tmpfs", env.HOME],
    ...filesOfNode().map((path) => bind("--ro-bind", path)),
    ...readable.map((path) => bind("--ro-bind", realpathSync(path))),
    ...folders.map((path) => bind("--bind", realpathSync(path))),
    bind("--bind", home, homeInside),
  ].sort((a, b) => String(a.at(-1)).length - String(b.at(-1)).length);
  const args = [
    ...["--unshare-all", "--unshare-user", ...(network ? ["--share-net"] : [])],
    // Root would keep the power to mount, and a shared terminal takes typed-in commands.
    ...["--cap-drop", "ALL", "--new-session", "--die-with-parent"],
    ...PROGRAMS.flatMap((path) =>
      isLink(path) ? ["--symlink", readlinkSync(path), path] : bind("--ro-bind-try", path),
    ),
    ...SETTINGS.flatMap((path) => bind("--ro-bind-try", path)),
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...(process.getuid?.() === 0 ? KERNEL_SETTINGS.flatMap((path) => bind("--ro-bind-try", path)) : []),
    ...bind("--ro-bind", installFolder, INSTALLED_AT),
    ...mounts.flat(),
    ...["--remount-ro", "/", "--chdir", "/"],
    ...["--", node, `${INSTALLED_AT}/confined-process.cjs`, homeInside],
  ];
  return { args, env };
}

/** Node and the folders of its libraries, where they are not the system's. */
function filesOfNode(): string[] {
  const libraries = readFileSync("/proc/self/maps", "utf8").match(/\/.*\.so[.\d]*$/gm) ?? [];
  const paths = new Set([process.execPath, ...libraries.map((file) => dirname(file))]);
  return [...paths].filter((path) => PROGRAMS.every((folder) => within(folder, path) === undefined));
}

function isLink(path: string): boolean {
  return Boolean(lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
}
