import { count } from "../../state/wording";
import type { TrashEntry } from "./trash";

const NAMED_FILES = 3;

export function commitsIn({ bundles }: TrashEntry): number {
  return bundles.reduce((total, { commits }) => total + commits, 0);
}

/** Lists the first few file names, with an ellipsis if there are more. */
export function filesIn({ paths, fileCount }: TrashEntry): string {
  return [...paths.slice(0, NAMED_FILES), ...(fileCount > NAMED_FILES ? ["…"] : [])].join(", ");
}

/** Returns text such as "2 files (.env, data/labels.csv) and 1 commit". */
export function describeContents(entry: TrashEntry): string {
  const files = entry.fileCount ? [`${count(entry.fileCount, "file")} (${filesIn(entry)})`] : [];
  return [...files, ...(entry.bundles.length ? [count(commitsIn(entry), "commit")] : [])].join(" and ");
}

export function describeTrashed(entry: TrashEntry): string {
  return (
    `The worktree had ${describeContents(entry)} that existed nowhere else, now in Tiller's trash for 30 days. ` +
    `To restore, use Tiller: Restore from Trash, or run \`tiller trash restore ${entry.trashId}\`.`
  );
}
