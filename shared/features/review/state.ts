import { listPaths, READ_AGAIN } from "../../state/file-notes";
import type { FeatureFold } from "../../state/fold";

export const reviewFold: FeatureFold<"hasChanges" | "comments"> = {
  initial: () => ({ hasChanges: false, comments: [] }),

  reduce({ comments, worktree }, event) {
    switch (event.type) {
      case "files.changed":
        return event.changes.length && ["captured", "observed"].includes(event.origin)
          ? { hasChanges: true }
          : undefined;
      case "changes.applied":
        return { hasChanges: event.isAll === false, worktree: worktree && { ...worktree, base: event.base } };
      case "changes.kept":
        return { hasChanges: false };
      case "changes.discarded":
        return { hasChanges: Boolean(worktree && event.treeAfter && event.treeAfter !== worktree.base) };
      case "changes.undone":
      case "artifact.imported":
        return { hasChanges: true };
      case "comment.added":
        return { comments: [...comments, event.comment] };
      case "comment.removed":
        return { comments: comments.filter(({ commentId }) => commentId !== event.commentId) };
      case "comments.sent":
        return { comments: comments.filter(({ commentId }) => !event.commentIds.includes(commentId)) };
      default:
        return undefined;
    }
  },

  noteForModel(event) {
    if (event.type === "changes.undone" && event.what === "discard")
      return `The user brought back your discarded changes to: ${listPaths(event.paths)}.`;
    if (event.type === "changes.applied") {
      const overruled = event.resolved?.flatMap(({ path, take }) => (take === "agent" ? [] : path));
      if (overruled?.length)
        return `Your changes conflicted with the user's in ${listPaths(overruled)}, and they did not take all of your lines. Do not make those changes again unless asked.`;
    }
    if (event.type !== "changes.discarded") return undefined;
    return event.dropped
      ? `The user dropped these changes of yours. Do not make them again unless asked. ${READ_AGAIN}\n${event.dropped}`
      : `The user discarded your changes to: ${listPaths(event.paths)}. ${READ_AGAIN}`;
  },
};
