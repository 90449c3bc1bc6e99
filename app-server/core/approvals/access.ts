import { resolve } from "node:path";
import type { AtRisk, Environment, ResolvedPath } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import type { CommandLine } from "./shell-command";

export interface LocatedPath {
  /** Absolute, with its links resolved. */
  path: string;
  /** The path as it was given, before links were resolved. A deny or ask rule on a link's own name applies too. */
  alias?: string;
}

export type PathAccess = LocatedPath & { kind: "read" | "write" };

/** What a call will touch. */
export type Access =
  | PathAccess
  | {
      kind: "execute";
      command: string;
      line: CommandLine;
      /** The command's words that could be files. */
      files: (LocatedPath & { isWritten: boolean })[];
      /** The files that the command is known to destroy. */
      atRisk?: AtRisk[];
      /** The names of what it would destroy and a checkpoint cannot save first. */
      unsaved?: string[];
      /** It is proved to only read the workspace, or it runs in a sandbox in which nothing can be written. */
      reads?: "proved" | "confined";
      /** It pushes commits or publishes a package. */
      publishes?: boolean;
      /** Absent when the user has neither turned the sandbox on nor chosen Auto. */
      sandbox?: "inside" | "outside" | { problem: string };
    }
  | {
      kind: "fetch";
      url: string;
      host: string;
      /** Set for a search, which goes to a provider or a service that the user has chosen. */
      query?: string;
    }
  | {
      kind: "call";
      name: string;
      isReadOnly: boolean;
      /** Why the call needs no approval, if it needs none. Deny and ask rules still apply. */
      allowedBecause?: string;
    }
  /** The call only asks the user something. */
  | { kind: "answer"; subject: string };

export async function locate(
  environment: Environment,
  from: string,
  path: string,
): Promise<LocatedPath & ResolvedPath> {
  return { ...(await environment.resolve({ from, path })), alias: resolve(from, path) };
}

/** The paths that a call names. */
export function pathsOfAccess(access: Access | undefined): LocatedPath[] {
  if (access?.kind === "execute") return access.files;
  return access && "path" in access ? [access] : [];
}

/** What the call would destroy permanently. */
export function unsavedOf(access: Access | undefined): string[] {
  return (access?.kind === "execute" && access.unsaved) || [];
}

export function subjectOfAccess(access: Access, workDir: string): string {
  switch (access.kind) {
    case "execute":
      return access.command;
    case "fetch":
      return access.query ?? access.url;
    case "call":
      return access.name;
    case "answer":
      return access.subject;
    default:
      return displayPath(workDir, access.path);
  }
}
