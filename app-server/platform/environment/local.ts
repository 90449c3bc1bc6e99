import { realpath } from "node:fs/promises";
import { privateFolder } from "../installation";
import type { Editors } from "./editors";
import type { Environment } from "./environment";
import { LocalCommands } from "./local-commands";
import { folderId, listFolder, readFile, resolvePath, stamp, writeFiles } from "./local-files";
import { search } from "./local-search";
import { findBash } from "./shell";

/** This machine. `childVariables` gives the environment that commands and git inherit. */
export function localEnvironment(
  home: string,
  editors: Editors,
  childVariables: () => Promise<NodeJS.ProcessEnv>,
): Environment {
  const commands = new LocalCommands(childVariables);
  return {
    describe: async () => ({
      platform: process.platform,
      shell: findBash(await childVariables()),
      hasEditor: editors.count > 0,
    }),
    resolve: resolvePath,
    stamp,
    folderId,
    listFolder,
    askEditors: (args) => editors.ask(args),
    readFile,
    writeFiles,
    runCommand: (args, control) => commands.run(args, control),
    checkSandbox: (args) => commands.checkSandbox(args),
    readCommand: (args) => commands.read(args),
    stopCommand: (args) => commands.stop(args),
    close: () => commands.close(),
    search,
    git: async (args) => (await import("./local-git")).git(args, await childVariables()),
    ownFolder: ({ name }) => realpath(privateFolder(home, name)),
  };
}
