import { basename, join } from "node:path";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import type { Environment } from "../../../platform/environment/environment";
import {
  markdownFilesIn,
  requireInsideProject,
  type ConfigDirectory,
} from "../../../platform/settings/config-directories";

export interface RuleFile {
  /** The path relative to its `rules` folder, without the extension. */
  name: string;
  path: string;
  /** The folder that the globs are relative to. Undefined for the user's own rules. */
  project?: string;
  description: string;
  globs: string[];
  priority: number;
  /**
   * If the file does not say, a rule without globs always applies, except a Cursor rule, which is then used on request.
   */
  always: boolean;
  body: string;
}

const MAX_RULE_CHARACTERS = 40_000;
const KEYS = ["description", "globs", "glob", "paths", "path", "priority", "always", "alwaysApply"];

export async function loadRules(
  { files }: Services,
  environment: Environment,
  directories: ConfigDirectory[],
): Promise<{ rules: RuleFile[]; problems: string[] }> {
  const rules: RuleFile[] = [];
  const problems: string[] = [];
  for (const directory of directories) {
    for (const names of await markdownFilesIn(environment, join(directory.path, "rules"))) {
      const path = join(directory.path, "rules", ...names);
      if (/^readme\./i.test(basename(path))) continue;
      try {
        await requireInsideProject(environment, path, directory);
        const { rule, warnings = [] } = (await files.read(environment, path, parseRule)) ?? {};
        problems.push(...warnings.map((warning) => `${path}: ${warning}`));
        if (rule)
          rules.push({
            ...rule,
            path,
            project: directory.project,
            name: names.join("/").replace(/(\/RULE)?\.\w+$/i, ""),
          });
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
  }
  return { rules, problems };
}

async function parseRule(
  file: string,
  text: string,
): Promise<{ rule: Omit<RuleFile, "name" | "path">; warnings: string[] }> {
  const { misspeltKeys } = await import("../../../platform/settings/spelling");
  const { flagOf, parseFrontmatter } = await import("../../../platform/settings/frontmatter");
  const { fields, body } = parseFrontmatter(file, text);
  const refuse = (reason: string): never => {
    throw new TillerError("invalidSettings", `${file}: ${reason}. The rule is not loaded.`);
  };
  const textOf = (key: string, value: unknown): string =>
    typeof value === "string" ? value : refuse(`${key} must be text`);
  const globs = ["globs", "glob", "paths", "path"]
    .flatMap((key) => [fields.get(key) ?? []].flat().map((value) => textOf(key, value)))
    .flatMap((list) => list.match(/(\{[^}]*\}|[^,，\n])+/g) ?? [])
    .map((glob) =>
      glob
        .trim()
        .replace(/^["']|["']$/g, "")
        .replaceAll("\\", "/")
        .replace(/^\//, "./"),
    )
    .filter(Boolean);
  const priority = Number(textOf("priority", fields.get("priority") ?? ""));
  if (!Number.isFinite(priority)) refuse("priority must be a number");
  if (text.includes("\0")) refuse("it contains a NUL character");
  if (body.length > MAX_RULE_CHARACTERS) refuse(`it is over ${MAX_RULE_CHARACTERS.toLocaleString("en-US")} characters`);
  const always =
    flagOf(file, fields, "alwaysapply", "always") ?? (!globs.length && !(/\.mdc$/i.test(file) && fields.size));
  const description = textOf("description", fields.get("description") ?? "").trim();
  const keys = [...fields.keys()].map((key) => key.replace(/^always[-_]?apply$/, "alwaysApply"));
  return { rule: { description, globs, priority, always, body }, warnings: misspeltKeys(keys, KEYS) };
}
