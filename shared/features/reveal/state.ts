import type { FeatureFold } from "../../state/fold";

export const revealFold: FeatureFold = {
  reduce: ({ revealed = [] }, event) =>
    event.type === "file.revealed" ? { revealed: [...new Set([...revealed, ...event.paths])] } : undefined,

  noteForModel: (event) =>
    event.type === "file.revealed"
      ? `The user has revealed ${event.name} to you. Read it again to see the values behind its masks.`
      : undefined,
};
