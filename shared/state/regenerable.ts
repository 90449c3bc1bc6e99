// Which ignored files can be made again. Only those may be lost without a copy, so a name that people also give to
// their own data (`out`, `bin`, `tmp`, `data`, `vendor`) is not listed.

/** Folders that only a package manager or a tool's cache fills. */
const DEPENDENCY_FOLDERS = new Set([
  "node_modules",
  "bower_components",
  ".pnpm-store",
  ".venv",
  "venv",
  "site-packages",
  "__pycache__",
  ".tox",
  ".nox",
  ".mypy_cache",
  ".pytest_cache",
  ".ruff_cache",
  ".gradle",
  ".dart_tool",
  ".stack-work",
  ".zig-cache",
  ".parcel-cache",
  ".turbo",
  "Pods",
]);

/** Folders that a build fills. */
const BUILD_FOLDERS = new Set([
  "dist",
  "build",
  "_build",
  "target",
  "obj",
  "coverage",
  "htmlcov",
  ".nyc_output",
  ".next",
  ".nuxt",
  ".svelte-kit",
  ".angular",
  "DerivedData",
]);

export const REGENERABLE_FOLDERS = [...DEPENDENCY_FOLDERS, ...BUILD_FOLDERS];

const BUILD_FILE = /\.(py[co]|o|class|tsbuildinfo)$|^\.(DS_Store|eslintcache|coverage)$/;

/** Whether an ignored path is a dependency or build output. It is relative, and a folder's ends with a slash. */
export function isRegenerable(path: string): boolean {
  const folders = path.split("/");
  const file = folders.pop() ?? "";
  return (
    BUILD_FILE.test(file) ||
    folders.some((name) => DEPENDENCY_FOLDERS.has(name) || BUILD_FOLDERS.has(name) || name.endsWith(".egg-info"))
  );
}
