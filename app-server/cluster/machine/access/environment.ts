// Builds the environment that a server gets on this machine, confined as the owner's policy says.

import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute } from "node:path";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import { Editors } from "../../../platform/environment/editors";
import type { Environment } from "../../../platform/environment/environment";
import { localEnvironment } from "../../../platform/environment/local";
import { textOf } from "../../../platform/environment/text";
import { commandVariables } from "../../../platform/models/providers";
import { confinedEnvironment } from "../../confined/environment";
import type { PathChecker } from "./path-checker";
import type { Policy } from "./policy";
import { makeStubs, withoutCommands } from "./without-commands";

export async function sharedEnvironment(policy: Policy, home: string, pathChecker: PathChecker): Promise<Environment> {
  const variables = commandVariables(process.env, {});
  const local = (): Environment => localEnvironment(home, new Editors(), async () => variables);
  if (policy.commands === "unconfined") return local();

  // Tiller's own programs are found on the reduced PATH. Commands get the whole PATH, as they run inside the sandbox.
  const { PATH = "" } = process.env;
  const safePath = await withoutWritableFolders(PATH, pathChecker);
  variables.PATH = safePath;
  process.env.PATH = safePath;
  const folders = policy.isReadOnly ? [] : policy.folders;
  const readable = [...policy.readable, ...(policy.isReadOnly ? policy.folders : [])];
  // With commands off, git is given a folder of helpers that do nothing, so that it cannot start other programs.
  const gitStubs = policy.commands === "off" && process.platform === "linux" ? makeStubs(dirname(home)) : undefined;
  const confined = confinedEnvironment(
    policy.commands === "off"
      ? { home, folders, readable: gitStubs ? [...readable, gitStubs] : readable }
      : { home, folders, readable, network: policy.network, variables: { PATH, ...(await ownerVariables(local())) } },
  );
  try {
    // The first call starts the sandbox, and so shows whether this machine supports one.
    await confined.describe();
    return policy.commands === "off" ? withoutCommands(confined, pathChecker, gitStubs) : confined;
  } catch (error) {
    if (!isKind(error, "noSandbox")) throw error;
    if (policy.commands !== "off")
      throw new TillerError("noSandbox", `${error.message} Fix that, or choose --commands off or unconfined.`);
    console.error(`${error.message} So git is off too, and only files are served.`);
    return withoutCommands(local(), pathChecker, undefined);
  }
}

/**
 * Drops the folders that the server can write to, so that the daemon never runs a `bwrap` or a `git` that the server
 * put there.
 */
async function withoutWritableFolders(searchPath: string, pathChecker: PathChecker): Promise<string> {
  const kept = [];
  for (const entry of searchPath.split(delimiter).filter((folder) => isAbsolute(folder))) {
    if (!(await pathChecker.canBeChanged(entry))) kept.push(entry);
  }
  return kept.join(delimiter);
}

/**
 * Returns variables for the owner's home folder and git identity. The owner's other git settings stay outside the
 * sandbox, because they may hold passwords.
 */
async function ownerVariables(local: Environment): Promise<NodeJS.ProcessEnv> {
  const setting = (name: string): Promise<string | undefined> =>
    local.git({ cwd: "/", args: ["config", "--get", name] }).then(
      (value) => textOf(value).trim(),
      () => undefined,
    );
  const [name, email] = await Promise.all([setting("user.name"), setting("user.email")]);
  const { path, kind } = await local.resolve({ from: "/", path: homedir() });
  return {
    ...(kind === "folder" && path !== "/" && { HOME: path }),
    GIT_AUTHOR_NAME: name,
    GIT_COMMITTER_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_EMAIL: email,
    TILLER_CHILD: "1",
  };
}
