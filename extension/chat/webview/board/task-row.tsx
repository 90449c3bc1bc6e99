import { memo, type MouseEvent, type ReactNode } from "react";
import type { BoardTask } from "../../../../shared/features/board/protocol";
import { describeCheck } from "../../../../shared/features/checks/wording";
import { describeCost, revealHidden } from "../../../../shared/state/wording";
import { Icon, IconButton, LineCounts } from "../../../page/webview/controls";
import { t, tCount, translateMessage } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt } from "../store";
import { styleOfCheck } from "./evidence";
import { badgeOf, describeCollisions } from "./wording";

interface Props {
  task: BoardTask;
  age: string;
  isSelected: boolean;
  /** Its changes are shown beside the list. */
  isShown: boolean;
  /** The Tab key stops at one row, and the arrow keys reach the others. */
  isTabStop: boolean;
  onSelect: (sessionId: string, isRange: boolean) => void;
  onShow: (sessionId: string) => void;
}

export const TaskRow = memo(function TaskRow(props: Props): ReactNode {
  const { task, age, isSelected, isShown, isTabStop, onSelect, onShow } = props;
  const { sessionId, size, check, usage, hasChanges, state } = task;
  const title = revealHidden(task.title || t("New chat"));
  const badge = badgeOf(task);
  const step = revealHidden(isServersStep(task) ? translateMessage(task.lastStep) : task.lastStep);
  const tabIndex = isTabStop ? 0 : -1;
  const style = check && styleOfCheck(check);
  return (
    <li className={`task${isShown ? " shown" : ""}${isSelected ? " selected" : ""}`} data-task={sessionId}>
      <input
        type="checkbox"
        aria-label={t("Select {0}", title)}
        checked={isSelected}
        tabIndex={tabIndex}
        readOnly
        onClick={({ shiftKey }: MouseEvent) => onSelect(sessionId, shiftKey)}
      />
      <button
        className="name"
        aria-current={isShown}
        tabIndex={tabIndex}
        title={step}
        onClick={() => onShow(sessionId)}
      >
        <span className="title clipped">{title}</span>
        {badge && <span className={`chip ${state}`}>{badge}</span>}
        {task.collisions.length > 0 && state !== "landing" && (
          <span className="chip collision" title={describeCollisions(task).join("\n")}>
            {t("Collides")}
          </span>
        )}
        <span className="last-step clipped muted">{step}</span>
      </button>
      <span className="size" title={size ? tCount(size.files, "{0} file", "{0} files") : undefined}>
        {size && (hasChanges || state === "landed") && <LineCounts {...size} />}
      </span>
      <span className={`verdict tone ${style?.tone ?? ""}`} title={check ? describeCheck(check) : undefined}>
        {style && (
          <>
            <Icon name={style.icon} />
            <span>{style.caption}</span>
          </>
        )}
      </span>
      <span className="cost muted">{usage.inputTokens > 0 && describeCost(usage.costUsd, usage.isEstimate)}</span>
      <span className="age muted">{age}</span>
      <IconButton
        icon="comment-discussion"
        label={t("Open {0}", title)}
        tabIndex={tabIndex}
        onClick={() => attempt(host.openSession(sessionId))}
      />
    </li>
  );
});

/** The last step may also be a tool call, a question or the start of a report, which are the model's own. */
function isServersStep({ state, result, approvals, inLanding, wait, lastStep }: BoardTask): boolean {
  if (approvals.length) return !approvals[0]?.questions;
  if (wait || state === "landing" || inLanding?.status === "failed") return true;
  return state === "needsYou" ? !result : lastStep.startsWith("Checking: ");
}
