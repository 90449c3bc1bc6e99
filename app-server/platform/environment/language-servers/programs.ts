// Where each language's server is found, and how it is set up to leave the project and the network alone.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import { installFolder } from "../../installation";
import type { ServerScope } from "../environment";
import { foldersUpFrom, within } from "../paths";
import { quoted } from "../shell";
import { LANGUAGES, type LanguageName } from "./languages";

export interface Program {
  /** A line for bash, in which `$TMPDIR` is a folder that goes with the server. */
  command: string;
  /** The folders of Tiller's own that it needs. */
  needs?: string[];
  initializationOptions?: object;
  /** The answers to its requests for settings, by section. */
  settings?: Record<string, object>;
}

/** The files that say how a project is built. A server is told when they change. */
export const MANIFESTS: Record<LanguageName, RegExp> = {
  typescript: /^([jt]sconfig.*|package)\.json$/,
  python: /^(pyproject\.toml|pyrightconfig\.json)$/,
  go: /^go\.(mod|sum|work)$/,
  rust: /^Cargo\.(toml|lock)$/,
  c: /^(compile_commands\.json|compile_flags\.txt|\.clangd)$/,
};

/** These servers see one project, so they start at the outermost folder that has such a file. The others find projects. */
const ROOT_FILES: Partial<Record<LanguageName, string[]>> = {
  python: ["pyproject.toml", "pyrightconfig.json", "setup.py", "requirements.txt"],
  rust: ["Cargo.toml"],
};
const VENV_PROGRAMS = [".venv", "venv"].map((name) => join(name, process.platform === "win32" ? "Scripts" : "bin"));
const OWN_TYPESCRIPT = join(installFolder, "typescript");
const OWN_SERVER = join(installFolder, "typescript-language-server");

/**
 * If rust-analyzer finds the standard library's Cargo.toml, it needs that library's own dependencies, and with no
 * network it then knows not even `String`. So it is given links to the library's folders alone.
 */
const LINK_RUST_LIBRARY = [
  'library="${RUST_SRC_PATH:-$(rustc --print sysroot)/lib/rustlib/src/rust/library}"; ',
  '[ -d "$library" ] && export RUST_SRC_PATH="$(mktemp -d)" && ln -s "$library"/*/ "$RUST_SRC_PATH"; ',
].join("");

export function rootOf({ language, folder }: ServerScope, file: string): string {
  const isRoot = (candidate: string): boolean =>
    (ROOT_FILES[language] ?? []).some((name) => existsSync(join(candidate, name)));
  return foldersFrom(file, folder).findLast(isRoot) ?? folder;
}

/** Throws `notFound` if the server is not installed, and `noSandbox` if it may not run. */
export function programFor(scope: ServerScope, file: string, variables: NodeJS.ProcessEnv): Program {
  const { language, folder, checkout, mayRunProjectCode } = scope;
  const { server } = LANGUAGES[language];
  const own = foldersFrom(file, folder);
  const projectFolders = [...own, ...own.map((one) => join(checkout, within(folder, one) ?? ""))];
  const inProject = (names: string[]): string[] =>
    projectFolders.flatMap((base) => names.map((name) => join(base, name)));
  if (language === "typescript") return typescript(mayRunProjectCode ? inProject(["node_modules/typescript"]) : []);

  const searched = [
    ...inProject([...VENV_PROGRAMS, "node_modules/.bin"]),
    ...(variables.PATH ?? variables.Path ?? "").split(delimiter).filter((entry) => isAbsolute(entry)),
    ...["go/bin", ".cargo/bin", ".local/bin"].map((name) => join(homedir(), name)),
  ];
  function find(...names: string[]): string {
    const program = firstProgram(searched, names);
    if (!program) throw new TillerError("notFound", `${server} is not installed.`);
    if (!mayRunProjectCode)
      throw new TillerError(
        "noSandbox",
        `${server} can run the project's code, and there is no sandbox to confine it.`,
      );
    return quoted(program);
  }

  switch (language) {
    case "python": {
      const analysis = { typeCheckingMode: "basic", diagnosticMode: "openFilesOnly", autoSearchPaths: true };
      const pythonPath = firstProgram(inProject(VENV_PROGRAMS), ["python"]);
      return {
        command: `exec ${find("pyright-langserver", "basedpyright-langserver")} --stdio`,
        settings: { python: { pythonPath, analysis }, "python.analysis": analysis, basedpyright: { analysis } },
      };
    }
    case "go":
      return {
        command: `GOPROXY=off GOTOOLCHAIN=local GOPLSCACHE="$TMPDIR/gopls" exec ${find("gopls")}`,
        initializationOptions: { pullDiagnostics: true, staticcheck: false },
      };
    case "rust":
      return {
        command: `${scope.confinement ? LINK_RUST_LIBRARY : ""}CARGO_NET_OFFLINE=true CARGO_TARGET_DIR="$TMPDIR/target" exec ${find("rust-analyzer")}`,
        // `cargo check` sees only the disk, so it could not say which errors the files had before an edit.
        initializationOptions: {
          checkOnSave: false,
          cachePriming: { enable: false },
          diagnostics: { experimental: { enable: true } },
        },
      };
    case "c":
      // Its background index would be written into the project.
      return { command: `exec ${find("clangd")} --background-index=false --clang-tidy=false --use-dirty-headers` };
  }
}

/** TypeScript 7 has no `tsserver.js`, so such a project gets Tiller's own. That loads no plugin from the project. */
function typescript(installations: string[]): Program {
  const serverIn = (installation: string): string => join(installation, "lib", "tsserver.js");
  const path = installations.map(serverIn).find((file) => existsSync(file)) ?? serverIn(OWN_TYPESCRIPT);
  const words = [process.execPath, join(OWN_SERVER, "lib", "cli.mjs"), "--stdio"];
  return {
    command: `ELECTRON_RUN_AS_NODE=1 NODE_OPTIONS= exec ${words.map(quoted).join(" ")}`,
    needs: [OWN_SERVER, OWN_TYPESCRIPT],
    initializationOptions: {
      disableAutomaticTypingAcquisition: true,
      maxTsServerMemory: 3072,
      tsserver: { path, useSyntaxServer: "never" },
      preferences: { includePackageJsonAutoImports: "off" },
    },
  };
}

/** The folder of `file` and each one above it, as far as `top`. */
function foldersFrom(file: string, top: string): string[] {
  return foldersUpFrom(dirname(file)).filter((folder) => within(top, folder) !== undefined);
}

function firstProgram(folders: string[], names: string[]): string | undefined {
  const files = process.platform === "win32" ? names.flatMap((name) => [`${name}.exe`, name]) : names;
  return folders.flatMap((folder) => files.map((file) => join(folder, file))).find((path) => existsSync(path));
}
