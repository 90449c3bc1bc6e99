import { basename, dirname, join } from "node:path";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import type { Environment } from "../../../platform/environment/environment";
import {
  configDirectoriesOf,
  markdownFilesIn,
  requireInsideProject,
  type ConfigDirectory,
} from "../../../platform/settings/config-directories";

export interface PromptFile {
  name: string;
  description: string;
  argumentHint?: string;
  body: string;
  /** A skill's folder, where it may keep other files. Undefined for a command. */
  folder?: string;
  /** True if only the user may invoke it, and not the model. */
  isUserOnly?: boolean;
}

export interface PromptFiles {
  skills: PromptFile[];
  commands: PromptFile[];
  /** Files that did not load, each with its reason, and warnings about files that did. */
  problems: string[];
}

const KEYS = ["name", "description", "argument-hint", "disable-model-invocation", "allowed-tools"];

/** Loads the projects' files, then the user's. Of two with the same name, the first wins. */
export async function loadPromptFiles(
  services: Services,
  environment: Environment,
  roots: string[],
): Promise<PromptFiles> {
  const { home, files, workspaces } = services;
  const library: PromptFiles = { skills: [], commands: [], problems: [] };

  async function add(list: PromptFile[], file: string, name: string, directory: ConfigDirectory): Promise<void> {
    try {
      await requireInsideProject(environment, file, directory);
      const { entry, warnings = [] } =
        (await files.read(environment, file, (_, text) => parseEntry(file, text, name))) ?? {};
      library.problems.push(...warnings.map((warning) => `${file}: ${warning}`));
      if (entry && !list.some((other) => other.name.toLowerCase() === entry.name.toLowerCase())) list.push(entry);
    } catch (error) {
      library.problems.push(messageOf(error));
    }
  }

  for (const directory of configDirectoriesOf(home, await workspaces.folders(environment, roots))) {
    const { path } = directory;
    for (const names of await markdownFilesIn(environment, join(path, "commands")))
      await add(library.commands, join(path, "commands", ...names), names.join(":").replace(/\.\w+$/, ""), directory);
    for (const skill of await environment.listFolder({ path: join(path, "skills") })) {
      const folder = join(path, "skills", skill);
      const file = (await environment.listFolder({ path: folder })).find((name) => name.toLowerCase() === "skill.md");
      if (file) await add(library.skills, join(folder, file), skill, directory);
    }
  }
  return library;
}

async function parseEntry(
  file: string,
  text: string,
  defaultName: string,
): Promise<{ entry: PromptFile; warnings: string[] }> {
  const { misspeltKeys, toolWarnings } = await import("../../../platform/settings/spelling");
  const { fields, body } = (await import("../../../platform/settings/frontmatter")).parseFrontmatter(file, text);
  const field = (key: string): string | undefined => {
    const given = fields.get(key) ?? "";
    const value = Array.isArray(given) && given.every((item) => typeof item === "string") ? given.join(" ") : given;
    if (typeof value === "string") return value.replace(/\s+/g, " ").trim() || undefined;
    throw new TillerError("invalidSettings", `${file}: "${key}" must be text. The file is not loaded.`);
  };
  const isSkill = basename(file).toLowerCase() === "skill.md";
  const restriction = field("disable-model-invocation") ?? "false";
  const entry = {
    name: ((isSkill && field("name")) || defaultName).normalize().replace(/\s+/g, "-"),
    description: field("description") ?? body.split("\n", 1)[0]?.replace(/^#+\s*/, "") ?? "",
    argumentHint: field("argument-hint"),
    body,
    folder: isSkill ? dirname(file) : undefined,
    isUserOnly: !/^(false|no|off)$/i.test(restriction),
  };
  // A tool may be followed by a pattern in brackets, which can hold spaces and commas.
  const toolsIn = (key: string): string[] =>
    [fields.get(key)]
      .flat()
      .flatMap((list) => (typeof list === "string" && list.replace(/\([^)]*\)+/g, " ").match(/[\w*-]+/g)) || []);
  const ofTools = ["allowed-tools", "tools"].flatMap((key) => toolWarnings(key, toolsIn(key)));
  return { entry, warnings: [...misspeltKeys(fields.keys(), KEYS), ...ofTools] };
}

/**
 * `$ARGUMENTS` is everything that the user typed after the name, and `$1` or `$ARGUMENTS[0]` is its first word. If the
 * body has no placeholder, the arguments go at the end. A `$1` with no word to fill it stays, as it may be a price or
 * part of a script.
 */
export function withArguments({ body, folder }: PromptFile, args: string): string {
  const words = [...args.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const placed = body.replace(
    /\$ARGUMENTS(?:\[(\d+)\])?|\$([1-9])(?![\d.,]?\d)/g,
    (whole, index?: string, position?: string) => {
      if (position) return words[Number(position) - 1] ?? whole;
      return index ? (words[Number(index)] ?? "") : args;
    },
  );
  const filled = placed === body ? `${body}\n\n${args}` : placed;
  return (
    [filled.trim(), folder && `(This skill's other files are in ${folder}.)`].filter(Boolean).join("\n\n") ||
    "(The file is empty.)"
  );
}

export function findSkill(skills: PromptFile[], wanted: string): PromptFile | undefined {
  return skills.find(({ name }) => name.toLowerCase() === wanted.replace(/^\//, "").toLowerCase());
}
