import { simpleGit } from "simple-git";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import type { Environment } from "./environment";

/** Any other of git's variables, inherited from a hook or a terminal, could point it at another repository. */
const KEPT_GIT_VARIABLES = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|CEILING_DIRECTORIES)$/;

export async function git(
  { cwd, args, input, indexFile }: Parameters<Environment["git"]>[0],
  variables: NodeJS.ProcessEnv,
): Promise<Uint8Array> {
  const inherited = Object.entries(variables).filter(([name]) => !/^GIT_/.test(name) || KEPT_GIT_VARIABLES.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    ...(indexFile && { GIT_INDEX_FILE: indexFile }),
    GIT_OPTIONAL_LOCKS: "0", // Looking at the user's repository must not rewrite their index.
    LC_ALL: "C",
  };
  let stdout = Buffer.alloc(0);
  try {
    await simpleGit({
      baseDir: cwd,
      allowEnvironment: Object.keys(env),
      completion: { onClose: true, onExit: false },
      input: () => input && Buffer.from(input),
      // This hook is where simple-git gives the exit code, and the output as bytes.
      errors(error, { exitCode, stdOut, stdErr }) {
        stdout = Buffer.concat(stdOut);
        return error ?? (exitCode ? Buffer.concat([...stdErr, Buffer.from(`exit code ${exitCode}`)]) : undefined);
      },
    })
      .env(env)
      .raw(args);
    return stdout;
  } catch (error) {
    const reason = messageOf(error).trim();
    throw new TillerError(
      "gitFailed",
      reason.includes("spawn git ENOENT")
        ? "Git is not on the PATH. Install it and restart."
        : `git ${args[0]}: ${reason}`,
    );
  }
}
