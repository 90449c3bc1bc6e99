import { basename, dirname, join, resolve } from "node:path";
import type { Environment, ResolvedPath } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import { matchesWildcards } from "./patterns";
import type { CommandLine } from "./shell-command";

export interface Place {
  /** Absolute, with its links resolved. */
  path: string;
  /** As it was asked for. A restriction on a link's own name holds too. */
  alias?: string;
}

export type PathAccess = Place & { kind: "read" | "write" };

/** What a call will touch. */
export type Access =
  | PathAccess
  | {
      kind: "execute";
      command: string;
      line: CommandLine;
      /** Its words that could be files. */
      files: (Place & { isWritten: boolean })[];
      /** Absent when the user has not turned the sandbox on. */
      sandbox?: "inside" | "outside" | { problem: string };
    }
  | { kind: "fetch"; url: string; host: string }
  | { kind: "call"; name: string; isReadOnly: boolean; isLent?: boolean }
  /** Nothing but the user's attention. */
  | { kind: "answer"; subject: string };

export async function locate(environment: Environment, from: string, path: string): Promise<Place & ResolvedPath> {
  return { ...(await environment.resolve({ from, path })), alias: resolve(from, path) };
}

/** The files that a command's word names. One that is only read must exist: `process.env` is no secret file. */
export async function placesOf(
  environment: Environment,
  from: string,
  { name, isWritten }: CommandLine["files"][number],
): Promise<(Place & { isWritten: boolean })[]> {
  const [folder, glob] = [dirname(name), basename(name)];
  const listed = glob.includes("*")
    ? await environment.listFolder(await environment.resolve({ from, path: folder }))
    : [];
  const matching = listed.filter(
    (entry) => matchesWildcards(glob, entry) && (glob.startsWith(".") || !entry.startsWith(".")),
  );
  const places = await Promise.all(
    [name, ...matching.map((entry) => join(folder, entry))].map((path) => locate(environment, from, path)),
  );
  return places.flatMap(({ path, alias, kind }) =>
    isWritten || kind !== "missing" ? [{ path, alias, isWritten }] : [],
  );
}

export function subjectOfAccess(access: Access, workDir: string): string {
  switch (access.kind) {
    case "execute":
      return access.command;
    case "fetch":
      return access.url;
    case "call":
      return access.name;
    case "answer":
      return access.subject;
    default:
      return displayPath(workDir, access.path);
  }
}
