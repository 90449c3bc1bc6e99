import * as z from "zod";
import { Seconds } from "../../protocol/spec";

export const WatchdogSettings = z.strictObject({
  enabled: z.boolean().optional().describe("Default: true."),
  intervalSeconds: Seconds.optional().describe("Between two rounds. Default: 30."),
  silenceSeconds: Seconds.optional().describe(
    "A worker that shows no sign of life for this long is hung. Default: 600.",
  ),
  daemonSeconds: Seconds.optional().describe("The same for the daemon. Default: 120."),
  spendTokens: z.int().min(1).optional().describe("Spend without progress that a model looks into. Default: 150,000."),
});
export type WatchdogSettings = z.infer<typeof WatchdogSettings>;
