import * as z from "zod";
import { Problem } from "./errors";
import { Delta, SessionEvent } from "./events";
import { SessionSummary } from "./session";

export const sessionNotifications = {
  "session/event": z
    .object({ sessionId: z.string(), event: SessionEvent })
    .describe("An event was committed to the session's log."),
  "session/delta": z
    .object({ sessionId: z.string(), ...Delta.shape })
    .describe("Text is being streamed. Deltas are batched, and are not logged."),
  "session/lagged": z
    .object({ sessionId: z.string() })
    .describe("The client fell too far behind, and its subscription ended. Subscribe again with `afterSeq`."),
  "session/fault": z
    .object({ sessionId: z.string(), error: Problem })
    .describe("A step could not be logged. The turn ends as failed once the store can be written again."),
  "tool/cancel": z.object({ sessionId: z.string(), callId: z.string() }).describe("A `tool/call` was cancelled."),
  "session/changed": z
    .object({ session: SessionSummary })
    .describe("A session's summary has changed. This is sent after `session/watch`."),
  "session/deleted": z
    .object({ sessionId: z.string() })
    .describe("A session of any project was deleted. This is sent after `session/watch`."),
};
