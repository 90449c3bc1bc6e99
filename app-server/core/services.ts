import type { Proposal } from "../../shared/protocol/proposal";
import type { SessionState } from "../../shared/protocol/session";
import type { Environment } from "../platform/environment/environment";
import type { Models } from "../platform/models/models";
import type { Network } from "../platform/network";
import type { OneAtATime } from "../platform/one-at-a-time";
import type { Secrets } from "../platform/secrets/secrets";
import type { FileCache } from "../platform/settings/file-cache";
import type { UserSettings } from "../platform/settings/settings-files";
import type { WorkspaceSettings } from "../platform/settings/workspace-settings";
import type { StoreUpkeep } from "../platform/store/backups";
import type { Hosts } from "../platform/store/hosts";
import type { Store } from "../platform/store/store";
import type { RecentConversations } from "./agent/recent-conversations";
import type { Reservations } from "./agent/reservations";
import type { BackgroundCommands } from "./sessions/background";
import type { Feed } from "./sessions/feed";
import type { Loans } from "./sessions/client-resources";
import type { SessionLog } from "./sessions/log";
import type { TeamSite } from "./backend";

/** The parts that `main.ts` builds once. Each user takes only those that it needs. */
export interface Services {
  home: string;
  store: Store;
  upkeep?: StoreUpkeep;
  hosts: Hosts;
  team?: TeamSite;
  log: SessionLog;
  feed: Feed;
  conversations: RecentConversations;
  background: BackgroundCommands;
  reservations: Reservations;
  loans: Loans;
  /** For a kind whose problems can arise after it is filed. */
  proposalChecks: Map<Proposal["kind"], (proposal: Proposal) => Promise<string[]>>;
  /** By session, mostly. */
  fileWork: OneAtATime;
  files: FileCache;
  settings: UserSettings;
  workspaces: WorkspaceSettings;
  secrets: Secrets;
  network: Network;
  models: Models;
  /** By the name that a session records. */
  environments: Record<SessionState["environment"], Environment>;
}
