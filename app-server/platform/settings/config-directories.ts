// The folders in which people keep skills, commands and agents as Markdown.

import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../environment/environment";
import { within } from "../environment/paths";

export interface ConfigDirectory {
  path: string;
  /** The project that the directory belongs to. Undefined for the user's own. */
  project?: string;
}

const NAMES = [".tiller", ".hadamard", ".claude"];
const MAX_DEPTH = 3;

/** Returns the projects' directories, deepest first, and then the user's. */
export function configDirectoriesOf(home: string, folders: string[]): ConfigDirectory[] {
  const own = [home, ...NAMES.slice(1).map((name) => join(homedir(), name))];
  const ofProjects = folders
    .toReversed()
    .flatMap((project) => NAMES.map((name) => ({ path: join(project, name), project })));
  return [...ofProjects.filter(({ path }) => !own.includes(path)), ...own.map((path) => ({ path }))];
}

/** Returns each Markdown file as the path segments that lead to it from `folder`. */
export async function markdownFilesIn(
  environment: Environment,
  folder: string,
  prefix: string[] = [],
): Promise<string[][]> {
  const found = [];
  for (const name of await environment.listFolder({ path: join(folder, ...prefix) })) {
    if (/^[^.].*\.mdc?$/i.test(name)) found.push([...prefix, name]);
    else if (prefix.length < MAX_DEPTH) found.push(...(await markdownFilesIn(environment, folder, [...prefix, name])));
  }
  return found;
}

/** A project's file is read without approval, so a link must not lead out of the project. */
export async function requireInsideProject(
  environment: Environment,
  file: string,
  { project }: ConfigDirectory,
): Promise<void> {
  const { path } = await environment.resolve({ from: file, path: file });
  if (project && within(project, path) === undefined)
    throw new Error(`${file} links out of the project, and is not loaded.`);
}
