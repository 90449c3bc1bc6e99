// The files that tell an agent how to work: instructions, rules, skills, agents and memories.

import { hash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import type { Environment } from "../../../platform/environment/environment";
import { requireFolder, within } from "../../../platform/environment/paths";
import { isBinary, textOf } from "../../../platform/environment/text";
import { configDirectoriesOf } from "../../../platform/settings/config-directories";
import type { Setup } from "./evaluator";

export const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const KINDS = ["rules", "skills", "agents", "memory", "agent-memory", "agent-memory-local"];
const SETUP_FILE = new RegExp(
  `(^|/)((AGENTS|CLAUDE)\\.md$|\\.cursor/rules/)|^\\.(tiller|hadamard|claude)/(${KINDS.join("|")})/`,
);
const MAX_FILES = 5000;

export function isSetupFile(name: string): boolean {
  return SETUP_FILE.test(name) && !name.split(/[/\\]/).some((part) => /^(\.{0,2}|\.git)$/i.test(part));
}

export async function freeze(services: Services, cwd: string): Promise<Setup> {
  const { home, environment, settings, models, workspaces } = services;
  const project = await requireFolder(environment, cwd);
  const above = (await workspaces.folders(environment, [project])).filter((folder) => folder !== project);
  const files = await setupFilesOf(services, project);

  const others = [];
  for (const path of [
    ...setupPathsIn(above, configDirectoriesOf(home, above)),
    ...setupPathsIn([home, join(homedir(), ".claude")], []),
  ])
    for (const file of await filesAt(environment, path))
      others.push([file, hash("sha256", (await read(environment, file))?.bytes ?? "")]);
  const user = (await settings.user()).settings;
  const model = [models.main(user), user.tiers, user.effort];
  return { files, fingerprint: hash("sha256", JSON.stringify([files, others, model])) };
}

/** Includes the files that git ignores, since a session would load them too. */
export async function setupFilesOf({ home, environment }: Services, project: string): Promise<Setup["files"]> {
  const directories = configDirectoriesOf(home, [project]).filter((directory) => directory.project);
  const types = ["--type-add=setup:*.{md,mdc}", "--type=setup"];
  const found = await environment.search({
    cwd: project,
    args: ["--files", "--hidden", "--glob=!.git", ...types],
    maxLines: Infinity,
  });
  const paths = found.lines.filter(isSetupFile).map((name) => join(project, name));
  for (const path of [...setupPathsIn([project], directories), join(project, ".cursor", "rules")])
    paths.push(...(await filesAt(environment, path)));

  const files: Setup["files"] = {};
  for (const path of [...new Set(paths)].sort()) {
    const name = within(project, path);
    const file = await read(environment, path);
    const target = file && within(project, file.path);
    if (!name || !file || !target || isBinary(file.bytes)) continue;
    // A CLAUDE.md that links to AGENTS.md would keep the old text when that is replaced.
    if (target === name || !INSTRUCTION_FILES.includes(target)) files[name] = textOf(file.bytes);
  }
  return files;
}

function setupPathsIn(folders: string[], directories: { path: string }[]): string[] {
  return [
    ...folders.flatMap((folder) => INSTRUCTION_FILES.map((name) => join(folder, name))),
    ...directories.flatMap(({ path }) => KINDS.map((kind) => join(path, kind))),
  ];
}

async function filesAt(environment: Environment, path: string): Promise<string[]> {
  const { kind } = await environment.resolve({ from: path, path });
  if (kind !== "folder") return kind === "file" ? [path] : [];
  const args = ["--files", "--follow", "--no-ignore", "--glob=!node_modules", "--glob=!__pycache__"];
  const { lines, truncated } = await environment.search({ cwd: path, args, maxLines: MAX_FILES });
  if (truncated) throw new TillerError("tooLarge", `${path} has over ${MAX_FILES} files.`);
  return lines.sort().map((name) => join(path, name));
}

async function read(environment: Environment, link: string): Promise<{ path: string; bytes: Uint8Array } | null> {
  const { path } = await environment.resolve({ from: link, path: link });
  const file = await environment.readFile({ path });
  return file && { path, bytes: file.bytes };
}
