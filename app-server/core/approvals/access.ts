import { resolve } from "node:path";
import type { Environment, ResolvedPath } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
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
