import { dirname, isAbsolute, relative, sep } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";
import type { OfWorkspace } from "../../../shared/protocol/spec";
import type { Environment } from "./environment";

/**
 * Returns `path` relative to `folder`, with forward slashes. Undefined if it lies outside, and "" for the folder
 * itself.
 */
export function within(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === ".." || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner.replaceAll(sep, "/");
}

/** Returns a relative path if it lies within `folder`, and the absolute path otherwise. */
export function displayPath(folder: string, path: string): string {
  return (within(folder, path) ?? path) || ".";
}

/** The real path of a folder that must exist. */
export async function requireFolder(environment: Environment, folder: string): Promise<string> {
  if (!isAbsolute(folder)) throw new TillerError("invalidParams", `Give an absolute path, not "${folder}".`);
  const { path, kind, refusal } = await environment.resolve({ from: folder, path: "." });
  if (kind === "folder") return path;
  if (refusal) throw new TillerError("folderMissing", refusal);
  throw new TillerError(
    "folderMissing",
    `The folder ${folder} ${kind === "missing" ? "does not exist" : "is a file"}. Put it back, or start a session in another folder.`,
  );
}

/** Returns the folder itself, and then each one above it. */
export function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** Returns the root of the repository that contains the folder, or the folder itself if there is none. */
export async function projectRoot(environment: Environment, folder: string): Promise<string> {
  return (await repositoryRoot(environment, folder)) ?? folder;
}

export async function repositoryRoot(environment: Environment, folder: string): Promise<string | undefined> {
  for (const from of foldersUpFrom(folder).slice(0, -1)) {
    if ((await environment.resolve({ from, path: ".git" })).kind !== "missing") return from;
  }
  return undefined;
}

/** The real folders of the workspace that a method names. */
export function workspaceAt(environment: Environment, { cwd, roots = [] }: OfWorkspace): Promise<string[]> {
  const folders = cwd ? [cwd, ...roots] : roots;
  return Promise.all(folders.map(async (from) => (await environment.resolve({ from, path: "." })).path));
}
