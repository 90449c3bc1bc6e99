import { dirname, isAbsolute, relative, sep } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";
import type { OfWorkspace } from "../../../shared/protocol/spec";
import type { Environment } from "./environment";

/** `path` from `folder` with forward slashes, or nothing if it lies outside. The folder itself is "". */
export function within(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === ".." || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner.replaceAll(sep, "/");
}

/** Short where it can be, and absolute otherwise. */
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

/** A folder, and then each one above it. */
export function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** The repository around a folder, or that folder alone. */
export async function projectRoot(environment: Environment, folder: string): Promise<string> {
  for (const from of foldersUpFrom(folder).slice(0, -1)) {
    if ((await environment.resolve({ from, path: ".git" })).kind !== "missing") return from;
  }
  return folder;
}

/** The real folders of the workspace that a method names. */
export function workspaceAt(environment: Environment, { cwd, roots = [] }: OfWorkspace): Promise<string[]> {
  const folders = cwd ? [cwd, ...roots] : roots;
  return Promise.all(folders.map(async (from) => (await environment.resolve({ from, path: "." })).path));
}
