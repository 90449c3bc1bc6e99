// What a chat shows of its session's changes, and the commands that it may run on them.

import type { ChangedFile, ConflictingFile } from "../../shared/features/review/protocol";
import type { Result } from "../../shared/protocol/methods";

export type ListedFile = Omit<ChangedFile, "hunks">;

/** The form for the message of a commit or a pull request. */
export interface MessageForm {
  purpose: "commit" | "pullRequest";
  /** What the user has typed. */
  message?: string;
  /** What a model has written, or the chat's title if none could. It is undefined while the model writes. */
  draft?: Result<"branch/draft">;
  /** It is undefined until it has loaded. A pull request has only its branches. */
  content?: Pick<Result<"branch/preview">, "branch" | "mixed" | "warning"> & {
    files: ListedFile[];
    tree?: string;
    target?: string | null;
  };
  includesMixed?: boolean;
  isBusy?: boolean;
  error?: string;
}

export interface ChangesPanel extends Pick<
  Result<"diff/get">,
  "checks" | "changedTests" | "commits" | "switched" | "hasRound" | "unattributed"
> {
  sessionId: string;
  isInPlace: boolean;
  files: ListedFile[];
  /** Only the changes since the user's last comments are listed. */
  isSince: boolean;
  /** Why the changes could not be loaded. */
  problem?: string;
  /** The files that kept the last apply from being made. */
  conflicts: ConflictingFile[];
  /** The user has just kept changes, which they may want to commit or take back. */
  hasKept: boolean;
  form?: MessageForm;
}

/** These go without their `tiller.` prefix. */
export const REVIEW_COMMANDS = [
  "reviewChanges",
  "reviewSince",
  "reviewFile",
  "reviewUnattributed",
  "applyAll",
  "discardAll",
  "applyFile",
  "discardFile",
  "takeBack",
  "dismissReviewNote",
  "resolveConflict",
  "mergeConflict",
  "askToUpdate",
  "sendComments",
  "landChanges",
  "commit",
  "push",
  "openPullRequest",
  "editMessage",
  "includeMixed",
  "previewCommit",
  "submitMessage",
  "closeMessage",
] as const;

export function withoutHunks(file: ChangedFile): ListedFile {
  const listed: ListedFile & Partial<ChangedFile> = { ...file };
  delete listed.hunks;
  return listed;
}
