import { realpath } from "node:fs/promises";
import { privateFolder } from "../installation";
import type { Environment } from "./environment";
import { runCommand } from "./local-commands";
import { readFile, resolvePath, writeFiles } from "./local-files";
import { search } from "./local-search";
import { findBash } from "./shell";

/** This machine. `childVariables` gives the environment that commands and git inherit. */
export function localEnvironment(home: string, childVariables: () => NodeJS.ProcessEnv): Environment {
  return {
    describe: async () => ({ platform: process.platform, shell: findBash(childVariables()) }),
    resolve: resolvePath,
    readFile,
    writeFiles,
    runCommand: (args, control) => runCommand(args, childVariables(), control),
    search,
    git: async (args) => (await import("./local-git")).git(args, childVariables()),
    ownFolder: ({ name }) => realpath(privateFolder(home, name)),
  };
}
