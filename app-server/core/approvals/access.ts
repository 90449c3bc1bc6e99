import { resolve } from "node:path";
import type { AtRisk, Environment, ResolvedPath } from "../../platform/environment/environment";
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
      /** What it is known to destroy, and the names of that part of it which a checkpoint cannot save first. */
      atRisk?: AtRisk[];
      unsaved?: string[];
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

/** What the call would destroy for good. */
export function unsavedOf(access: Access | undefined): string[] {
  return (access?.kind === "execute" && access.unsaved) || [];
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
