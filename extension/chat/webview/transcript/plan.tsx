import { useRef, type ReactNode } from "react";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { useEscape } from "../keys";
import type { CardInput } from "./card-draft";
import { Markdown } from "./markdown";

/** A plan on its card. The user can edit it before answering. */
export function Plan({ proposed, input: { draft, change } }: { proposed: string; input: CardInput }): ReactNode {
  const { plan = proposed, isEditingPlan = false } = draft;
  const toggle = useRef<HTMLButtonElement>(null);
  useEscape(isEditingPlan, () => {
    change({ isEditingPlan: false });
    toggle.current?.focus();
  });
  return (
    <>
      {isEditingPlan ? (
        <textarea
          className="plan"
          aria-label={t("The plan")}
          autoFocus={document.hasFocus()}
          value={plan}
          onChange={({ target: { value } }) => change({ plan: value === proposed ? undefined : value })}
        />
      ) : (
        <Markdown text={plan} />
      )}
      <div className="plan-actions">
        <button ref={toggle} onClick={() => change({ isEditingPlan: !isEditingPlan })}>
          <Icon name={isEditingPlan ? "eye" : "edit"} />
          {isEditingPlan ? t("Preview") : t("Edit the plan")}
        </button>
        {plan !== proposed && (
          <button className="link" onClick={() => change({ plan: undefined })}>
            {t("Undo my edits")}
          </button>
        )}
      </div>
    </>
  );
}
