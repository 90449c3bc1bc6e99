import type { FeatureFold } from "../../state/fold";

export const worktreeFold: FeatureFold = {
  reduce: ({ worktree }, event) =>
    event.type === "worktree.updated" && worktree ? { worktree: { ...worktree, ...event.changes } } : undefined,
};
