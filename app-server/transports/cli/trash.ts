// `tiller trash` and `tiller trash restore`.

import { resolve } from "node:path";
import { describeContents } from "../../../shared/features/worktrees/describe-trash";
import { count, firstOf, revealHidden, startOf } from "../../../shared/state/wording";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";
import { describeTime, note } from "./print";

export interface TrashOptions {
  json?: boolean;
  to?: string;
}

export function list(startServer: StartServer, { json }: TrashOptions): Promise<void> {
  return withClient(startServer, {}, async ({ client }) => {
    const { items } = await client.request("trash/list", {});
    if (json) return console.log(JSON.stringify(items));
    if (!items.length) return note("The trash is empty.");
    const lines = items.flatMap((entry) => [
      `${entry.trashId}  ${describeTime(entry.trashedAt)}  ${startOf(entry.title)}`.trimEnd(),
      `  ${describeContents(entry)}`,
      `  in ${entry.folder}, until ${describeTime(entry.expiresAt)}`,
    ]);
    console.log(revealHidden(lines.join("\n")));
    note("Restore an entry with: tiller trash restore ID");
  });
}

/** Returns 1 if anything had to stay in the trash. */
export function restore(
  startServer: StartServer,
  trashId: string,
  paths: string[],
  { json, to }: TrashOptions,
): Promise<number> {
  return withClient(startServer, {}, async ({ client }) => {
    const params = { trashId, to: to && resolve(to), paths: paths.length ? paths : undefined };
    const result = await client.request("trash/restore", params);
    const { restored, skipped, branches, problems } = result;
    const exitCode = Number(skipped.length + problems.length > 0);
    if (json) {
      console.log(JSON.stringify(result));
      return exitCode;
    }
    if (restored.length) {
      console.log(revealHidden(restored.join("\n")));
      note(`Restored ${count(restored.length, "file")} to ${result.to}.`);
    }
    if (branches.length) note(`The commits are on ${branches.join(", ")}.`);
    if (skipped.length)
      note(`Not restored, as ${result.to} has another version: ${firstOf(skipped).join(", ")}. Use --to FOLDER.`);
    for (const problem of problems) note(problem);
    return exitCode;
  });
}
