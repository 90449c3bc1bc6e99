import type { SessionState } from "../../shared/protocol/session";
import type { Environment } from "../platform/environment/environment";
import type { Models } from "../platform/models/models";
import type { SettingsFiles } from "../platform/settings/settings-files";
import type { Hosts } from "../platform/store/hosts";
import type { Store } from "../platform/store/store";
import type { Feed } from "./sessions/feed";
import type { SessionLog } from "./sessions/log";

/** The parts that `main.ts` builds once. Each user takes only those that it needs. */
export interface Services {
  home: string;
  store: Store;
  hosts: Hosts;
  log: SessionLog;
  feed: Feed;
  settings: SettingsFiles;
  models: Models;
  /** By the name that a session records. */
  environments: Record<SessionState["environment"], Environment>;
}
