import { Editors, type AttachedEditors } from "./environment/editors";
import type { Environment } from "./environment/environment";
import { localEnvironment } from "./environment/local";
import { homeOf } from "./installation";
import { Keys } from "./models/keys";
import { commandVariables } from "./models/providers";
import { FileCache } from "./settings/file-cache";
import type { Settings } from "./settings/schema";
import { SettingsFiles, type UserSettings } from "./settings/settings-files";

/** A user's files, settings and keys. */
export interface LocalMachine {
  home: string;
  environment: Environment;
  editors: AttachedEditors;
  files: FileCache;
  settings: UserSettings;
  keys: Keys;
  /** What the programs that Tiller starts on this host inherit. */
  childVariables: () => Promise<NodeJS.ProcessEnv>;
  /** The login shell's variables, if it was asked for them. They may hold secrets that this process was not given. */
  loginVariables?: Promise<NodeJS.ProcessEnv>;
}

interface Options {
  variables: NodeJS.ProcessEnv;
  /** The folder for worktrees and snapshots. */
  folder: string;
  /** Whether to add the login shell's variables. A process that was started from a shell has them already. */
  needsLoginVariables?: boolean;
  /** Settings that a program on the SDK lays over the user's. */
  given?: Settings;
  editors?: AttachedEditors;
}

/** The machine that this process runs on. */
export function localMachine({
  variables,
  folder,
  needsLoginVariables,
  given = {},
  editors = new Editors(),
}: Options): LocalMachine {
  const home = homeOf(variables);
  const loginVariables = needsLoginVariables
    ? import("./environment/login-variables").then(({ withLoginVariables }) => withLoginVariables(variables))
    : undefined;
  const inherited = loginVariables ?? Promise.resolve(variables);
  let cleaned = inherited.then((all) => commandVariables(all, {}));
  const childVariables = (): Promise<NodeJS.ProcessEnv> => cleaned;
  const environment = localEnvironment(folder, editors, childVariables);
  const files = new FileCache();
  const settings = new SettingsFiles(home, variables, environment, files, given);
  settings.onChange((user) => {
    cleaned = inherited.then((all) => commandVariables(all, user));
  });
  const keys = new Keys(variables, environment);
  return { home, environment, editors, files, settings, childVariables, loginVariables, keys };
}
