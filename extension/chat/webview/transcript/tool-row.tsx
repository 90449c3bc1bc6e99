import { useContext, useState, type ReactNode } from "react";
import { filesOfDiff } from "../../../../shared/state/diffs";
import { isHidden, outputOf, planOf } from "../../../../shared/state/tool-rows";
import type { ToolItem } from "../../../../shared/state/transcript";
import { describeMcpTool, inputOf, revealHidden, shortPath, subjectOf } from "../../../../shared/state/wording";
import { Icon, IconButton, LineCounts } from "../../../page/webview/controls";
import { t, translateMessage } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { DiffLines } from "./diff-lines";
import { IsFound } from "./found";
import { Markdown } from "./markdown";
import { StoredImage } from "./stored-image";

/** `subjects` are the arguments that say what a call is about, where the usual ones do not. */
const TOOLS = new Map<string, { verb: string; icon: string; subjects?: string[] }>([
  ["Read", { verb: t("Read"), icon: "file" }],
  ["Write", { verb: t("Write"), icon: "new-file" }],
  ["Edit", { verb: t("Edit"), icon: "edit" }],
  ["apply_patch", { verb: t("Edit"), icon: "edit" }],
  ["Bash", { verb: t("Run"), icon: "terminal" }],
  ["Glob", { verb: t("Find"), icon: "search" }],
  ["Grep", { verb: t("Search"), icon: "search" }],
  ["NotebookEdit", { verb: t("Edit"), icon: "notebook" }],
  ["LookUp", { verb: t("Look up"), icon: "references" }],
  ["BashOutput", { verb: t("Check a background command"), icon: "server-process", subjects: [] }],
  ["BashInput", { verb: t("Send input"), icon: "keyboard", subjects: ["text"] }],
  ["KillShell", { verb: t("Stop a background command"), icon: "server-process", subjects: [] }],
  ["ReadOutput", { verb: t("Read more of a result"), icon: "output" }],
  ["WebFetch", { verb: t("Fetch"), icon: "globe" }],
  ["WebSearch", { verb: t("Search the web"), icon: "search" }],
  ["Browser", { verb: t("Browser"), icon: "browser" }],
  ["Skill", { verb: t("Use skill"), icon: "book" }],
  ["Agent", { verb: t("Agent"), icon: "hubot" }],
  ["Task", { verb: t("Agent"), icon: "hubot" }],
  ["SendMessage", { verb: t("Write to"), icon: "mail" }],
  ["TaskStop", { verb: t("Stop"), icon: "stop-circle" }],
  ["ProposeMemory", { verb: t("Propose a memory"), icon: "bookmark" }],
  ["AskUserQuestion", { verb: t("Question"), icon: "question" }],
  ["ExitPlanMode", { verb: t("Plan"), icon: "checklist" }],
  ["StartWorker", { verb: t("Start"), icon: "rocket", subjects: ["title"] }],
  ["ProposeLanding", { verb: t("Propose a landing"), icon: "git-merge", subjects: [] }],
  ["MessageWorker", { verb: t("Write to"), icon: "mail", subjects: ["worker"] }],
  ["ListWorkers", { verb: t("List the workers"), icon: "list-unordered" }],
  ["StopWorker", { verb: t("Stop"), icon: "stop-circle", subjects: ["worker"] }],
  ["SubscribeThread", { verb: t("Follow"), icon: "comment-discussion", subjects: ["thread"] }],
  ["Recall", { verb: t("Recall"), icon: "history", subjects: ["id", "query"] }],
]);

const OUTCOMES: Partial<Record<ToolItem["status"], string>> = {
  error: t("failed"),
  denied: t("denied"),
  cancelled: t("stopped"),
  unknown: t("outcome unknown"),
};

export function ToolRow({ item }: { item: ToolItem }): ReactNode {
  const { call, status, reason, diff, images, editedPlan } = item;
  const [isOpen, setOpen] = useState(useContext(IsFound));
  const workDir = useChat(({ view }) => view?.state.workDir ?? "");
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  const live = useChat(({ view }) => view?.live.find(({ attemptId }) => attemptId === call.callId));
  const isInBackground = useChat(({ view }) => view?.state.background.some(({ callId }) => callId === call.callId));
  // A pending call is shown by its approval card.
  if (status === "pending" || isHidden(item)) return null;

  const { verb, icon, subjects } = TOOLS.get(call.name) ?? { verb: t("Use"), icon: "plug" };
  const { file_path, notebook_path, offset } = inputOf(call);
  const plan = isOpen ? planOf(item) : undefined;
  const file = file_path ?? notebook_path ?? (diff && filesOfDiff(diff).find(({ deleted }) => !deleted)?.path);
  const subject = revealHidden(TOOLS.has(call.name) ? subjectOf(call, subjects) : describeMcpTool(call.name));
  const short = file && workDir ? shortPath(workDir, subject) : subject;
  const text = live?.screen ?? live?.text ?? (isOpen ? outputOf(item) : "");
  return (
    <div className={`step tool ${status}`}>
      <div className="row">
        <button className="step-toggle row" aria-expanded={isOpen} title={subject} onClick={() => setOpen(!isOpen)}>
          <Icon name={status === "running" ? "loading" : icon} />
          <span className="verb">{call.name === "LookUp" && diff ? t("Rename") : verb}</span>{" "}
          <span className="clipped subject">{short}</span>
          {diff && <LineCounts {...diff} />}
          {editedPlan && <span className="clipped">{t("with your edits")}</span>}
          {OUTCOMES[status] && <span className="outcome">{OUTCOMES[status]}</span>}
          <Icon name="chevron-right" />
        </button>
        {sessionId && call.name === "Bash" && (status === "running" || isInBackground) && (
          <IconButton
            icon="terminal"
            label={t("Open in a terminal")}
            onClick={() => attempt(host.openCommand({ sessionId, callId: call.callId, command: subject }))}
          />
        )}
        {typeof file === "string" && status === "ok" && (
          <IconButton
            icon="go-to-file"
            label={t("Open {0}", short)}
            onClick={() => attempt(host.openFile(file, Number(offset) || 1))}
          />
        )}
      </div>
      {isOpen && diff && <DiffLines diff={diff} />}
      {plan && <Markdown text={plan} />}
      {images?.map((image, index) => (
        <StoredImage key={index} image={image} label={short} />
      ))}
      {text && (
        <div className={`output ${call.name.startsWith("Bash") ? "from-end" : ""}`} tabIndex={0}>
          <pre>{text}</pre>
        </div>
      )}
      {isOpen && reason && <small>{translateMessage(reason)}</small>}
    </div>
  );
}
