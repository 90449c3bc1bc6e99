import { realpath } from "node:fs/promises";
import { privateFolder } from "../installation";
import type { Environment } from "./environment";
import { LocalCommands } from "./local-commands";
import { readFile, resolvePath, writeFiles } from "./local-files";
import { search } from "./local-search";
import { findBash } from "./shell";

/** This machine. `childVariables` gives the environment that commands and git inherit. */
export function localEnvironment(home: string, childVariables: () => Promise<NodeJS.ProcessEnv>): Environment {
  const commands = new LocalCommands(childVariables);
  return {
    describe: async () => ({ platform: process.platform, shell: findBash(await childVariables()) }),
    resolve: resolvePath,
    readFile,
    writeFiles,
    runCommand: (args, control) => commands.run(args, control),
    readCommand: (args) => commands.read(args),
    stopCommand: (args) => commands.stop(args),
    close: () => commands.close(),
    search,
    git: async (args) => (await import("./local-git")).git(args, await childVariables()),
    ownFolder: ({ name }) => realpath(privateFolder(home, name)),
  };
}
