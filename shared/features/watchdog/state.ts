import type { FeatureFold } from "../../state/fold";
import { tagged } from "../../state/tagged";

export const watchdogFold: FeatureFold<"pausedFor"> = {
  initial: () => ({ pausedFor: null }),

  reduce({ kind }, event) {
    if (event.type === "turn.started") return { pausedFor: null };
    const isPaused = event.type === "watchdog.acted" && event.finding.action === "paused" && kind === "worker";
    return isPaused ? { pausedFor: event.finding.detail } : undefined;
  },

  messageForModel: ({ source, text }) =>
    source === "watchdog" ? tagged("message", { from: "the Watchdog" }, text) : undefined,
};
