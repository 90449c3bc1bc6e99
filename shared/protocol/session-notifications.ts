import * as z from "zod";
import { Problem } from "./errors";
import { Delta, SessionEvent } from "./events";
import { SessionSummary } from "./session";

export const sessionNotifications = {
  "session/event": z.object({ sessionId: z.string(), event: SessionEvent }).describe("A committed event."),
  "session/delta": z
    .object({ sessionId: z.string(), ...Delta.shape })
    .describe("Streaming text, batched and not logged."),
  "session/lagged": z
    .object({ sessionId: z.string() })
    .describe("The client fell too far behind, and its subscription ended. Subscribe again with `afterSeq`."),
  "session/fault": z
    .object({ sessionId: z.string(), error: Problem })
    .describe("A step could not be logged. The turn ends as failed once the store can be written again."),
  "tool/cancel": z.object({ sessionId: z.string(), callId: z.string() }).describe("A `tool/call` is stopped."),
  "session/changed": z.object({ session: SessionSummary }).describe("For `session/watch`."),
  "session/deleted": z.object({ sessionId: z.string() }).describe("For `session/watch`, of any project."),
};
