// Finds the command that runs a project's tests, from the files at its top.

import { textHead } from "../../../../shared/util/truncate";
import { textIn } from "../../../core/files/looking-git";
import type { Environment } from "../../../platform/environment/environment";

const CHECK_SCRIPT = /^(test[:-].+|lint|type-?check|check|build)$/;
const MAX_SCRIPTS = 8;

interface Folder {
  has: (...names: string[]) => boolean;
  names: string[];
  read: (name: string) => Promise<string>;
}

/** The first of these whose file is there applies, for the languages that have one usual command. */
const BY_FILE: [file: RegExp, command: string][] = [
  [/^Cargo\.toml$/, "cargo test"],
  [/^go\.(mod|work)$/, "go test ./..."],
  [/^gradlew$/, "./gradlew test"],
  [/^build\.gradle(\.kts)?$/, "gradle test"],
  [/^mvnw$/, "./mvnw test"],
  [/^pom\.xml$/, "mvn test"],
  [/\.(slnx?|[cf]sproj)$/, "dotnet test"],
  [/^\.rspec$/, "bundle exec rspec"],
  [/^phpunit(\.dist)?\.xml(\.dist)?$/, "vendor/bin/phpunit"],
  [/^mix\.exs$/, "mix test"],
  [/^Package\.swift$/, "swift test"],
  [/^deno\.jsonc?$/, "deno test"],
];

/** A project with several languages gets a command for each. Empty if none is known. */
export async function testCommandOf(environment: Environment, path: string, names: string[]): Promise<string> {
  const has = (...wanted: string[]): boolean => wanted.some((name) => names.includes(name));
  const read = async (name: string): Promise<string> => (has(name) && (await textIn(environment, path, name))) || "";
  const folder = { has, names, read };
  const usual = BY_FILE.find(([file]) => names.some((name) => file.test(name)))?.[1];
  const commands = await Promise.all([ofTaskRunner(folder), ofNode(folder), ofPython(folder)]);
  return [...commands, usual && `\`${usual}\``].filter(Boolean).join("; ");
}

async function ofTaskRunner({ names, read }: Folder): Promise<string | undefined> {
  for (const name of names.filter((name) => /^((gnu)?make|just)file$/i.test(name)))
    if (/^test\b[^-=\n]*:(?!=)/m.test(await read(name))) return /^just/i.test(name) ? "`just test`" : "`make test`";
  return undefined;
}

async function ofNode({ has, read }: Folder): Promise<string | undefined> {
  const { scripts, packageManager } = manifestOf(await read("package.json"));
  const test = scripts?.test;
  if (typeof test !== "string" || test.includes("no test specified")) return undefined;
  const locked =
    (has("pnpm-lock.yaml") && "pnpm") || (has("yarn.lock") && "yarn") || (has("bun.lock", "bun.lockb") && "bun");
  const manager = /^(npm|pnpm|yarn|bun)@/.exec(String(packageManager))?.[1] ?? (locked || "npm");
  const others = Object.keys(scripts ?? {}).filter((name) => CHECK_SCRIPT.test(name));
  const details = [
    `it runs ${textHead(test, 120)}`,
    ...(others.length ? [`other scripts: ${others.slice(0, MAX_SCRIPTS).join(", ")}`] : []),
  ];
  // `bun test` would start Bun's own test runner instead of the script.
  return `\`${manager === "bun" ? "bun run" : manager} test\` (${details.join("; ")})`;
}

function manifestOf(text: string): { scripts?: Record<string, unknown>; packageManager?: unknown } {
  try {
    return (JSON.parse(text) as object | null) ?? {};
  } catch {
    // The file is missing, or the user is in the middle of editing it.
    return {};
  }
}

async function ofPython({ has, names, read }: Folder): Promise<string | undefined> {
  const manifests = names.filter((name) =>
    /^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|requirements.*\.txt)$/.test(name),
  );
  const usesPytest =
    has("pytest.ini", "conftest.py") || (await Promise.all(manifests.map(read))).join().includes("pytest");
  const hasTests = names.some((name) => /^test_.*\.py$/.test(name) || (manifests.length > 0 && /^tests?$/.test(name)));
  if (!usesPytest && !hasTests && !has("manage.py")) return undefined;
  const venv = [".venv", "venv"].find((name) => has(name));
  const tool = (has("uv.lock") && "uv run python") || (has("poetry.lock") && "poetry run python");
  const python = tool || (venv ? `${venv}/bin/python` : "python3");
  if (usesPytest) return `\`${python} -m pytest\``;
  return has("manage.py") ? `\`${python} manage.py test\`` : `\`${python} -m unittest\``;
}
