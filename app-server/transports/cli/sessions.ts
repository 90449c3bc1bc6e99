// `tiller sessions`, `diff` and `apply`.

import type { Client } from "../../../shared/client/client";
import { latestSession, listSessions } from "../../../shared/client/list-sessions";
import type { BoardTask } from "../../../shared/features/board/protocol";
import { describeChangedTests, describeCheck } from "../../../shared/features/checks/wording";
import type { ChangedFile } from "../../../shared/features/review/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import type { SessionKind } from "../../../shared/protocol/session-kind";
import { count, describeLines, firstOf, revealHidden, startOf } from "../../../shared/state/wording";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";
import { describeTime, note } from "./print";

export interface SessionsOptions {
  all?: boolean;
  archived?: boolean;
  search?: string;
  json?: boolean;
}

export interface ChangesOptions {
  json?: boolean;
  stat?: boolean;
  workers?: boolean;
  hunk?: string[];
  undo?: boolean;
  attach?: boolean;
}

export function sessions(
  startServer: StartServer,
  { all, archived, search: query, json }: SessionsOptions,
): Promise<void> {
  return withClient(startServer, {}, async ({ client }) => {
    const cwd = all ? undefined : process.cwd();
    const kinds: SessionKind[] = ["chat", "worker"];
    const items = await listSessions(client, { cwd, archived, query, kinds });
    if (json) return console.log(JSON.stringify(items));
    if (!items.length) {
      const { inArchive } = await client.request("session/list", { cwd, archived, query, kinds, limit: 1 });
      if (inArchive) return console.error(`The archive has ${count(inArchive, "matching session")}. Add --archived.`);
      return console.error(`There is no such session${all ? "" : " in this folder. Try --all"}.`);
    }
    const width = items.reduce((widest, { sessionId }) => Math.max(widest, sessionId.length), 0);
    const { tasks } = await client.request("board/list", { cwd });
    const rows = items.map(({ sessionId, kind, status, activeAt, title, cwd: folder }) => {
      const task = kind === "worker" ? tasks.find((one) => one.sessionId === sessionId) : undefined;
      const state = (task ? describeTask(task) : status).padEnd("interrupted".length);
      const size = task?.hasChanges && task.size && describeLines(task.size);
      const check = task?.check && task.hasChanges && describeCheck(task.check);
      return [sessionId.padEnd(width), describeTime(activeAt), state, startOf(title), size, check, all && folder]
        .filter(Boolean)
        .join("  ")
        .trimEnd();
    });
    console.log(revealHidden(rows.join("\n")));
  });
}

function describeTask({ state, result }: BoardTask): string {
  if (state !== "needsYou") return state;
  if (result === "notDone") return "not done";
  return result === "needsInput" ? "needs input" : "needs you";
}

/** With no id it shows the latest chat, or the workers' changes if that chat has none. */
export function diff(startServer: StartServer, given: string | undefined, options: ChangesOptions): Promise<void> {
  return withClient(startServer, options, async ({ client }) => {
    const { tasks } = given ? { tasks: [] } : await client.request("board/list", { cwd: process.cwd() });
    const workers = tasks.filter(({ kind, hasChanges }) => kind === "worker" && hasChanges);
    const latest = given ?? (await latestSession(client, { cwd: process.cwd() }))?.sessionId;
    const sessionId = latest ?? workers.at(-1)?.sessionId ?? (await latestId(client));
    const changes = await client.request("diff/get", { sessionId });
    if (options.json) return console.log(JSON.stringify(changes));
    if (!workers.length || (latest && changes.files.length && !options.workers)) {
      printChanges(options.workers && !given ? { ...changes, files: [] } : changes, options);
      if (workers.length) note(`${count(workers.length, "worker")} made changes too. See: tiller diff --workers`);
      return;
    }
    for (const worker of workers) {
      console.log(revealHidden(`# ${worker.sessionId}: ${startOf(worker.title)}`));
      printChanges(await client.request("diff/get", { sessionId: worker.sessionId }), options);
    }
    note("Land the tasks that are ready with: tiller land");
  });
}

function printChanges(
  { files, unattributed, checks, changedTests }: Result<"diff/get">,
  options: ChangesOptions,
): void {
  const others = unattributed?.map(({ path }) => path);
  if (others) note(`Changed while a command ran, perhaps by you, and left out: ${firstOf(others).join(", ")}`);
  if (!files.length) return note("No changes wait for review.");
  const text = files.flatMap(options.stat ? summaryOf : patchOf).join("\n");
  console.log(process.stdout.isTTY ? revealHidden(text.replaceAll("\r\n", "\n")) : text);
  for (const check of checks) note(describeCheck(check));
  if (changedTests.length) note(describeChangedTests(changedTests));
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
