import type { Environment } from "../platform/environment/environment";
import type { KeyedMutex } from "../../shared/util/keyed-mutex";
import type { Models } from "../platform/models/models";
import type { Network } from "../platform/network";
import type { Secrets } from "../platform/secrets/secrets";
import type { FileCache } from "../platform/settings/file-cache";
import type { UserSettings } from "../platform/settings/settings-files";
import type { WorkspaceSettings } from "../platform/settings/workspace-settings";
import type { StoreUpkeep } from "../platform/store/backups";
import type { Hosts } from "../platform/store/hosts";
import type { Store } from "../platform/store/store";
import type { RecentConversations } from "./agent/recent-conversations";
import type { Reservations } from "./agent/reservations";
import type { ClusterBackend } from "./backend";
import type { FeatureRules } from "./feature-rules";
import type { BackgroundCommands } from "./sessions/background";
import type { ClientTools } from "./sessions/client-tools";
import type { Feed } from "./sessions/feed";
import type { SessionLog } from "./sessions/log";
import type { Scheduler } from "./sessions/scheduler";

/** The parts of a server that the core and the features share. `create-services.ts` builds them. */
export interface Services {
  home: string;
  store: Store;
  upkeep?: StoreUpkeep;
  hosts: Hosts;
  cluster?: ClusterBackend;
  features: FeatureRules;
  log: SessionLog;
  scheduler: Scheduler;
  feed: Feed;
  conversations: RecentConversations;
  background: BackgroundCommands;
  reservations: Reservations;
  clientTools: ClientTools;
  /** A mutex for each key. A key is a session id or a resource's name. */
  locks: KeyedMutex;
  files: FileCache;
  settings: UserSettings;
  workspaces: WorkspaceSettings;
  secrets: Secrets;
  network: Network;
  models: Models;
  /** The workspace's files, commands, git and editors. */
  environment: Environment;
}
