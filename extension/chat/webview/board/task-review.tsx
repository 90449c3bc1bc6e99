// One task's report, checks and changes, to read without leaving the board.

import { useEffect, useState, type ReactNode } from "react";
import type { BoardTask } from "../../../../shared/features/board/protocol";
import { withoutResult } from "../../../../shared/features/checks/wording";
import type { LandingItem } from "../../../../shared/features/landing/protocol";
import type { ChangedFile } from "../../../../shared/features/review/protocol";
import type { EditDiff } from "../../../../shared/protocol/approval";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { revealHidden, totalsOf } from "../../../../shared/state/wording";
import { sendOnEnter } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import { useDraft } from "../drafts";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { DiffLines } from "../transcript/diff-lines";
import { Markdown } from "../transcript/markdown";
import { Evidence } from "./evidence";
import { describeCollisions } from "./wording";

/** A key that is held down passes many tasks, and only the one where it stops is loaded. */
const LOAD_DELAY_MS = 40;

interface Loaded {
  diff?: Result<"diff/get">;
  report?: string;
  problem?: string;
}

export function TaskReview({ task }: { task: BoardTask }): ReactNode {
  const { sessionId, state, inLanding, size, check, activeAt } = task;
  const [{ diff, report, problem }, setLoaded] = useState<Loaded>({});
  const item = useChat(({ board }) =>
    board?.landings
      .find(({ landingId }) => landingId === inLanding?.landingId)
      ?.items.find((one) => one.sessionId === sessionId),
  );
  const version = JSON.stringify([state, size, check, activeAt]);

  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(() => {
      void Promise.all([host.request("diff/get", { sessionId }), host.request("board/report", { sessionId })])
        .then(([loaded, { text }]): Loaded => ({ diff: loaded, report: text }))
        .catch((error: unknown): Loaded => ({ problem: messageOf(error) }))
        .then((loaded) => isCurrent && setLoaded(loaded));
    }, LOAD_DELAY_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [sessionId, version]);

  return (
    <div className="task-review">
      {problem && <Problem message={problem} />}
      {inLanding?.status === "failed" && <LandingFailure reason={inLanding.reason ?? ""} item={item} />}
      {task.collisions.length > 0 && (
        <Problem severity="warning" message={revealHidden(describeCollisions(task).join("\n"))} />
      )}
      {task.buildsOn.length > 0 && (
        <small>
          {t(
            "It builds on {0}, which must land first.",
            revealHidden(task.buildsOn.map(({ title }) => title).join(", ")),
          )}
        </small>
      )}
      {task.wait && (
        <Problem severity="warning" message={revealHidden(task.lastStep)}>
          <button onClick={() => attempt(host.request("worker/startNow", { sessionId }))}>{t("Start now")}</button>
        </Problem>
      )}
      {report && <Markdown text={withoutResult(report)} />}
      {state !== "landing" && <Reply key={sessionId} task={task} />}
      {diff && diff.files.length > 0 && (
        <>
          <Evidence {...diff} />
          <DiffLines diff={editDiffOf(diff.files)} />
        </>
      )}
      {diff?.files.length === 0 && state !== "landed" && <p className="muted">{t("No changes wait for review.")}</p>}
    </div>
  );
}

function LandingFailure({ reason, item }: { reason: string; item: LandingItem | undefined }): ReactNode {
  const newLines = item?.newLines?.map(({ path, lines }) => [path, ...lines].join("\n")).join("\n\n");
  const details = newLines ?? item?.output;
  return (
    <>
      <Problem severity={item?.needsReview ? "warning" : "error"} message={revealHidden(reason)} />
      {newLines && <small>{t("What differs from the changes that you confirmed:")}</small>}
      {details && (
        <div className={`output${newLines ? "" : " from-end"}`} tabIndex={0}>
          <pre>{revealHidden(details)}</pre>
        </div>
      )}
    </>
  );
}

export function Reply({ task: { sessionId, title } }: { task: BoardTask }): ReactNode {
  const [text = "", setText] = useDraft<string>("reply", sessionId);
  function send(): void {
    if (text.trim()) attempt(host.request("turn/steer", { sessionId, text }).then(() => setText("")));
  }
  return (
    <input
      aria-label={t("Write to {0}", title)}
      placeholder={t("Write to this task. Enter sends.")}
      value={text}
      onChange={({ target }) => setText(target.value)}
      onKeyDown={(event) => sendOnEnter(event, send)}
    />
  );
}

function editDiffOf(files: ChangedFile[]): EditDiff {
  const parts = files.map(({ path, oldPath, status, added, removed, hunks, binary, modeChange }) => {
    const facts = [binary && t("binary"), modeChange].flatMap((fact) => (fact ? `\\${fact}` : []));
    const body = hunks.flatMap(({ oldStart, newStart, lines }) =>
      lines.length ? [`@@ -${oldStart} +${newStart} @@`, ...lines] : [],
    );
    const lines = [...facts, ...body];
    const [created, deleted] = [status === "added", status === "deleted"];
    return {
      file: { path, oldPath, created, deleted, added, removed, lineCount: lines.length },
      lines: [`--- ${oldPath ?? path}`, `+++ ${path}`, ...lines],
    };
  });
  return {
    path: files[0]?.path ?? "",
    created: false,
    ...totalsOf(files),
    files: parts.map(({ file }) => file),
    lines: parts.flatMap(({ lines }) => lines),
  };
}
