// A source that is resumed skips what happened during its pause, so the time of each resumption is stored.

import type { Store } from "../../../platform/store/store";

interface Pause {
  /** Null while the source is paused. */
  resumedAt: number | null;
}

/** Call this whenever a source's settings are read anew, since the user may also pause it by editing the file. */
export async function recordPause({ documents }: Store, name: string, isPaused: boolean): Promise<void> {
  const wasPaused = (await documents.get<Pause>(keyOf(name)))?.resumedAt === null;
  if (isPaused !== wasPaused) await documents.put(keyOf(name), { resumedAt: isPaused ? null : Date.now() });
}

/** Zero if the source has never been paused. */
export async function lastResumedAt({ documents }: Store, name: string): Promise<number> {
  return (await documents.get<Pause>(keyOf(name)))?.resumedAt ?? 0;
}

function keyOf(name: string): string {
  return JSON.stringify(["pause", name.toLowerCase()]);
}
