// `tiller sessions`, `diff` and `apply`.

import type { Client } from "../../../shared/client/client";
import { latestSession, listSessions } from "../../../shared/client/list-sessions";
import type { ChangedFile } from "../../../shared/features/review/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import { count, describeLines, firstOf, revealHidden, startOf } from "../../../shared/state/wording";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";
import { describeTime } from "./print";

export interface SessionsOptions {
  all?: boolean;
  archived?: boolean;
  search?: string;
  json?: boolean;
}

export interface ChangesOptions {
  json?: boolean;
  stat?: boolean;
  hunk?: string[];
  undo?: boolean;
  attach?: boolean;
}

export function sessions(
  startServer: StartServer,
  { all, archived, search: query, json }: SessionsOptions,
): Promise<void> {
  return withClient(startServer, {}, async ({ client }) => {
    const items = await listSessions(client, { cwd: all ? undefined : process.cwd(), archived, query });
    if (json) return console.log(JSON.stringify(items));
    if (!items.length) return console.error(`There is no such session${all ? "" : " in this folder. Try --all"}.`);
    const width = items.reduce((widest, { sessionId }) => Math.max(widest, sessionId.length), 0);
    const rows = items.map(({ sessionId, status, activeAt, title, cwd }) => {
      const time = describeTime(activeAt);
      return [sessionId.padEnd(width), time, status.padEnd("interrupted".length), startOf(title), all ? cwd : ""]
        .join("  ")
        .trimEnd();
    });
    console.log(revealHidden(rows.join("\n")));
  });
}

export function diff(startServer: StartServer, given: string | undefined, options: ChangesOptions): Promise<void> {
  return withClient(startServer, options, async ({ client }) => {
    const changes = await client.request("diff/get", { sessionId: given ?? (await latestId(client)) });
    if (options.json) return console.log(JSON.stringify(changes));
    const others = changes.unattributed?.map(({ path }) => revealHidden(path));
    if (others)
      console.error(`Changed while a command ran, perhaps by you, and left out: ${firstOf(others).join(", ")}`);
    if (!changes.files.length) return console.error("No changes wait for review.");
    const text = changes.files.flatMap(options.stat ? summaryOf : patchOf).join("\n");
    console.log(process.stdout.isTTY ? revealHidden(text.replaceAll("\r\n", "\n")) : text);
  });
}

/** Typing the command is the confirmation. */
export function apply(startServer: StartServer, given: string | undefined, options: ChangesOptions): Promise<void> {
  return withClient(startServer, options, async ({ client }) => {
    const params = { sessionId: given ?? (await latestId(client)), confirm: true };
    const result: Result<"diff/apply"> = await (options.undo
      ? client.request("diff/undo", params)
      : client.request("diff/apply", { ...params, hunkIds: options.hunk }));
    if (options.json) return console.log(JSON.stringify(result));
    const { paths, switched } = result;
    if (!paths.length) return console.error("No changes wait for review.");
    console.log(revealHidden(paths.join("\n")));
    const files = count(paths.length, "file");
    if (options.undo) return console.error(`Undone. Waiting for review again: ${files}.`);
    if (result.unsaved)
      console.error(`Changed only in your editor, and not saved yet: ${revealHidden(result.unsaved.join(", "))}`);
    const { worktree } = (await client.request("session/get", { sessionId: params.sessionId })).state;
    const where = switched ? ` on ${switched.to}, though the work began on ${switched.from}` : "";
    console.error(
      worktree
        ? `Applied ${files}${where}. Undo it with: tiller apply ${params.sessionId} --undo`
        : `Kept ${files}, which the session had changed in place.`,
    );
  });
}

async function latestId(client: Client): Promise<string> {
  const latest = await latestSession(client, { cwd: process.cwd() });
  if (latest) return latest.sessionId;
  throw new TillerError("notFound", "This folder has no session. Name one from `tiller sessions --all`.");
}

function summaryOf(file: ChangedFile): string {
  return `${file.status.padEnd("modified".length)}  ${file.path}  ${file.binary ? "binary" : describeLines(file)}`;
}

function patchOf({ path, oldPath = path, status, binary, modeChange, hunks }: ChangedFile): string[] {
  const first = hunks[0]?.lines ?? [];
  const remarks = [status, binary && "binary", modeChange, oldPath !== path && `from ${oldPath}`]
    .filter(Boolean)
    .join(", ");
  if (!first.length) return hunks.map(({ hunkId }) => `# ${path}: ${remarks}. ${hunkId}`);
  return [
    ...(modeChange ? [`# ${path}: ${modeChange}`] : []),
    `--- ${status === "added" ? "/dev/null" : `a/${oldPath}`}`,
    `+++ ${status === "deleted" ? "/dev/null" : `b/${path}`}`,
    ...hunks.flatMap(({ hunkId, oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@ ${hunkId}`,
      ...lines,
    ]),
  ];
}
