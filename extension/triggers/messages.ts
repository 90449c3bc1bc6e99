// The messages between the extension and the form of a trigger source.

import type { TriggerSource } from "../../shared/features/triggers/settings";
import type { Params, Result } from "../../shared/protocol/methods";

export interface SourceDraft {
  /** For a new source, this is empty until the user types a name of their own. */
  name: string;
  source: TriggerSource;
  /** The settings as they were when the form opened. Null for a new source. */
  base: TriggerSource | null;
}

export interface SourceActions {
  /** Returns the draft to start with, and the names that the sources have. */
  ready(): Promise<{ draft: SourceDraft; taken: string[] }>;
  /** Stores what has been typed, so that it outlives the tab and the window. */
  storeDraft(draft: SourceDraft): Promise<void>;
  checkSchedule(schedule: Params<"trigger/checkSchedule">): Promise<Result<"trigger/checkSchedule">>;
  /** Closes the form, unless someone else has changed the same field. Then it returns the settings as they are now. */
  save(draft: SourceDraft): Promise<{ problem: string; saved: TriggerSource } | undefined>;
  cancel(): Promise<void>;
  openSettings(): Promise<void>;
}
