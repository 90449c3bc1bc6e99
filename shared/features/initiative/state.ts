import type { FeatureFold } from "../../state/fold";

export const initiativeFold: FeatureFold = {
  noteForModel: (event) =>
    event.type === "initiative.shared"
      ? `On its own initiative, Tiller has told the user about ${event.share.project}: ${event.share.text}`
      : undefined,
};
