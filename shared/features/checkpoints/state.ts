import { listPaths, READ_AGAIN } from "../../state/file-notes";
import type { FeatureFold } from "../../state/fold";

export const checkpointFold: FeatureFold = {
  noteForModel(event) {
    if (event.type !== "checkpoint.restored") return undefined;
    if (event.scope === "files" && event.paths.length)
      return `The user put these files back to a checkpoint: ${listPaths(event.paths)}. ${READ_AGAIN}`;
    return event.scope === "conversation"
      ? `The user rewound this conversation and left the files alone, so they may hold later changes. ${READ_AGAIN}`
      : undefined;
  },
};
