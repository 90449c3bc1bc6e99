// The sources that the settings name. They run in the daemon.

import type { SourceStatus, TriggerSettings } from "../../../../shared/protocol/trigger";
import type { Services } from "../../../core/services";
import type { Ingest } from "../incoming";

export class Sources {
  constructor(
    private readonly services: Services,
    private readonly ingest: Ingest,
    private readonly onChange: () => void,
  ) {}

  /** Starts, restarts and stops sources to match. It never rejects: a source that cannot run has a `problem`. */
  async sync(_settings: TriggerSettings): Promise<void> {}

  statuses(): SourceStatus[] {
    return [];
  }

  /** Whether any is running, which keeps the daemon from leaving. */
  isRunning(): boolean {
    return false;
  }

  async close(): Promise<void> {}
}
