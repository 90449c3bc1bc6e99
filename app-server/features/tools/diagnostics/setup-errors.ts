// Some errors only say that the server lacks something: dependencies in a fresh worktree, or the flags of a C build. A
// model would try to mend code that is right, so it is not told of them.

import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import type { ToolContext } from "../../../core/tools/tool";
import type { LanguageName } from "../../../platform/environment/language-servers/languages";
import { foldersUpFrom, within } from "../../../platform/environment/paths";
import type { Problem } from "./problems";
import { textAt, type Server } from "./servers";

/** `folders` are the file's own and each one above it in the workspace. */
type Filter = (context: ToolContext, errors: Problem[], folders: string[]) => Promise<Problem[]>;

export async function withoutSetupErrors(
  context: ToolContext,
  { language, folder }: Server,
  errors: Problem[],
): Promise<Problem[]> {
  const byFile = [...new Set(errors.map(({ path }) => path))].map((path) => {
    const folders = foldersUpFrom(dirname(path)).filter((one) => within(folder, one) !== undefined);
    return FILTERS[language](
      context,
      errors.filter((error) => error.path === path),
      folders,
    );
  });
  return (await Promise.all(byFile)).flat();
}

const NOT_A_MODULE = "2306";
const UNRESOLVED_MODULE = ["2307", "2792", "2882"];
/** These follow from a module or a package of types that is missing, as does each kind of implicit `any`. */
const FROM_MISSING_TYPES = /^(2503|2580|2582|2584|2591|2593|2688|2867|2868|2874|2875|18046|70\d\d)$/;
const GLOBALS_OF_PACKAGES = /^(describe|it|test|expect|jest|vi|(before|after)(Each|All)?|__dirname|__filename|Deno)$/;

const typescript: Filter = async (context, errors, folders) => {
  const manifests = await Promise.all(folders.map((folder) => textAt(context, join(folder, "package.json"))));
  const declared = manifests.join();
  const isInstalled = await hasAny(context, folders, ["node_modules"]);
  const isFlow =
    errors.some(({ code }) => code?.startsWith("80")) &&
    (await textAt(context, errors[0]?.path ?? ""))?.includes("@flow");
  function isAboutSetup({ path, code = "", message }: Problem): boolean {
    const name = /'([^']+)'/.exec(message)?.[1] ?? "";
    // The server sees no file, or an empty one, where the model may not read.
    const isHidden = (ending: string): boolean =>
      !context.isReadable(resolve(dirname(path), name.replace(/\.[jt]s$/, "") + ending));
    if ([...UNRESOLVED_MODULE, NOT_A_MODULE].includes(code) && [".ts", ".js"].some(isHidden)) return true;
    if (UNRESOLVED_MODULE.includes(code)) {
      // A bundler or a plugin resolves styles, images and components, and a runtime such as Deno resolves addresses.
      if (/\.(vue|svelte|astro)$|^\w+:(?!\/?$)/.test(name) && !name.startsWith("node:")) return true;
      if (/^[./]|^[@~]\//.test(name)) return !isInstalled && /\.(s?css|less|svg|png|jpe?g|gif|webp)(\?.*)?$/.test(name);
      const [packageName] = /^(@[^/]+\/)?[^/]+/.exec(name) ?? [];
      return !isInstalled && (isBuiltin(name) || declared.includes(`"${packageName}"`));
    }
    if (isInstalled) return false;
    if (["2304", "2552"].includes(code)) return name in globalThis || GLOBALS_OF_PACKAGES.test(name);
    if (code === "2339" && message.includes("'ImportMeta'")) return true;
    return FROM_MISSING_TYPES.test(code) && (!code.startsWith("70") || /ependencies"/.test(declared));
  }
  return isFlow ? [] : errors.filter((error) => !isAboutSetup(error));
};

/** A package may be installed where the server does not look, such as in a container. A module of the project is not. */
const python: Filter = async (context, errors, folders) => {
  const sourceFolders = folders.flatMap((folder) => [folder, join(folder, "src")]);
  const kept: Problem[] = [];
  for (const error of errors) {
    const top = error.code === "reportMissingImports" ? /"(\w+)/.exec(error.message)?.[1] : undefined;
    if (!top || (await hasAny(context, sourceFolders, [top, `${top}.py`]))) kept.push(error);
  }
  return kept;
};

/** A module that `go.mod` requires is only not downloaded yet. */
const go: Filter = async (context, errors, folders) => {
  const manifests = await Promise.all(folders.map((folder) => textAt(context, join(folder, "go.mod"))));
  const required = [...manifests.join("\n").matchAll(/(\S+) v\d/g)].map(([, name = ""]) => name);
  return errors.filter(({ message }) => !/import/.test(message) || !required.some((name) => message.includes(name)));
};

/** Crates may not be downloaded, and macros cannot be expanded without a build. The project's own paths always resolve. */
const rust: Filter = async (_context, errors) => {
  const isForeignImport = ({ code = "", source = "" }: Problem): boolean =>
    /E0432|E0433|E0463|unresolved-(import|extern-crate)/.test(code) && !/\b(crate|super|self)::/.test(source);
  const withoutMacros = errors.filter(({ code = "" }) => !/macro/.test(code));
  // What such an import would have brought in is unknown too.
  return errors.some(isForeignImport) ? withoutMacros.filter(({ code }) => code === "syntax-error") : withoutMacros;
};

/** Without the build's flags, a header that is not found makes all that it declares unknown. */
const c: Filter = async (context, errors, folders) => {
  const hasFlags = await hasAny(context, folders, [
    "compile_commands.json",
    "build/compile_commands.json",
    "compile_flags.txt",
  ]);
  return !hasFlags && errors.some(({ code }) => code === "pp_file_not_found") ? [] : errors;
};

const FILTERS: Record<LanguageName, Filter> = { typescript, python, go, rust, c };

async function hasAny({ environment }: ToolContext, folders: string[], names: string[]): Promise<boolean> {
  const found = await Promise.all(folders.flatMap((from) => names.map((path) => environment.resolve({ from, path }))));
  return found.some(({ kind }) => kind !== "missing");
}
