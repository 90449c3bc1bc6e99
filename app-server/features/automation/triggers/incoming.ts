import type { Receipt, TriggerContent } from "../../../../shared/features/triggers/protocol";

/** A trigger as a source hands it in. */
export interface Incoming extends TriggerContent {
  /** Any folder of the project. */
  cwd: string;
  /** Its name in the settings. */
  source: string;
  /** It came over the network, so the default policy and limits of outside sources hold. */
  isOutside?: boolean;
  /** Why it is only recorded, where the source itself can tell. */
  noise?: string;
  /** The sender's own words within `text`. If an agent of Tiller's has just posted them, it is ignored. */
  quote?: string;
  /** The project's own branch that its thread is about. Whoever follows that comes to follow the thread, even from noise. */
  branch?: string;
  check?: string;
  /** It is for speculation or for nobody. */
  isUnrouted?: boolean;
}

/** Resolves once the trigger is stored. Rejects with `tooMany` in a flood, and with `folderMissing`. */
export type Ingest = (incoming: Incoming) => Promise<Receipt>;
