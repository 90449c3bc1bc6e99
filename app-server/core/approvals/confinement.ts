import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Confinement, Environment } from "../../platform/environment/environment";
import { hasSecretName, LOGINS_AT_HOME } from "../../platform/secrets/secret-files";
import { CONFIGURATION } from "./special-paths";
import { restricts, rulesFor, type PolicyContext } from "./rules";

const MAX_FILES = 200_000;
const ALL_FILES = ["--files", "--hidden", "--no-ignore", "--glob=!.git", "--glob=!node_modules"];
const SECRET_FOLDERS_AT_HOME = [".ssh", ".aws", ".azure", ".gnupg", ".config/gh", ".config/gcloud"];

/**
 * Translates the policy into sandbox settings. A sandboxed command cannot do what a file tool would be asked about or
 * denied.
 */
export async function confinementOf(environment: Environment, context: PolicyContext): Promise<Confinement> {
  const { workDir, worktree, roots, own } = context;
  const writable = worktree ? [workDir] : [workDir, ...roots];
  const listings = writable.map(async (cwd) => {
    return (await environment.search({ cwd, args: ALL_FILES, maxLines: MAX_FILES })).lines.map((name) =>
      join(cwd, name),
    );
  });
  const files = (await Promise.all(listings)).flat();

  function restricted(kind: "read" | "write"): string[] {
    const { deny, ask } = rulesFor(kind, kind, context);
    const rules = [...deny, ...ask].filter(({ toolName }) => toolName !== "*");
    // A rule that names a folder restricts the folder itself, which also covers files that do not exist yet.
    const named = rules.flatMap(({ pattern, folder = workDir }) => {
      const plain = pattern?.replace(/\/\*\*$/, "") ?? ".";
      return /[*?[{]/.test(plain) || (pattern && !pattern.includes("/")) ? [] : [{ from: folder, path: plain }];
    });
    const matched = files.filter((path) =>
      rules.some((rule) => rule.pattern && restricts(rule, { kind, path }, context)),
    );
    return [...named.map(({ from, path }) => (/^[/~]/.test(path) ? path : join(from, path))), ...matched];
  }

  return {
    writable,
    readOnly: [
      ...writable.flatMap((folder) => CONFIGURATION.map((name) => join(folder, name))),
      ...restricted("write"),
    ],
    hidden: [
      ...[
        ...SECRET_FOLDERS_AT_HOME,
        ...LOGINS_AT_HOME.filter((name) => !SECRET_FOLDERS_AT_HOME.includes(dirname(name))),
      ].map((name) => join(homedir(), name)),
      ...["mcp-logins", "daemon", "machines", "tiller.db", "tiller.db-wal", "backups"].map((name) =>
        join(own.home, name),
      ),
      own.settingsFile,
      ...context.hidden.map(({ path }) => path),
      ...files.filter(hasSecretName),
      ...restricted("read"),
    ],
  };
}
