import * as z from "zod";
import { Nothing, type MethodTable } from "../../protocol/spec";

export const WatchdogFinding = z.object({
  sessionId: z.string().nullable().describe("A worker or one of its agents. Null: the daemon itself."),
  title: z.string(),
  signal: z.enum(["repetition", "silence", "drift", "daemon"]),
  action: z.enum(["nudged", "restarted", "paused"]),
  detail: z.string(),
});
export type WatchdogFinding = z.infer<typeof WatchdogFinding>;

export const watchdogMethods = {
  "watchdog/open": {
    summary: "The Watchdog's session, which is made if need be. It has its findings, and answers questions.",
    params: Nothing,
    result: z.object({ sessionId: z.string() }),
    errors: ["alreadyExists", "invalidSettings"],
  },
  "watchdog/tick": {
    summary:
      "One round over this process's workers. The daemon's timer does this; another host calls it each interval.",
    params: Nothing,
    result: z.object({ findings: z.array(WatchdogFinding) }),
    errors: ["invalidSettings"],
  },
} as const satisfies MethodTable;

export const watchdogEvents = {
  "watchdog.acted": z.object({ finding: WatchdogFinding }).describe("In the Watchdog's log, and in the watched one."),
};

export const watchdogStateFields = {
  pausedFor: z.string().nullable().describe("Why the Watchdog has stopped it."),
};
