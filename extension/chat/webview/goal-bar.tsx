import type { ReactNode } from "react";
import type { Goal, GoalBudget, GoalStatus } from "../../../shared/features/goals/protocol";
import {
  describeSpend,
  GOAL_STATUSES,
  isCheckDue,
  isGoalInProgress,
  spentAt,
} from "../../../shared/features/goals/state";
import type { Params } from "../../../shared/protocol/methods";
import { Icon, IconButton } from "../../page/webview/controls";
import { t } from "../../page/webview/l10n";
import { useDraft } from "./drafts";
import { host } from "./host";
import { useEscape } from "./keys";
import { attempt, useChat } from "./store";
import { useNow } from "./use-now";

type Changes = Omit<Params<"goal/update">, "sessionId">;

/** The form's fields as the user has left them. Esc closes the form and keeps them, while Cancel discards them. */
interface GoalDraft {
  fields?: Record<string, string>;
  isOpen: boolean;
}

const ICONS: Record<GoalStatus, string> = {
  active: "target",
  waiting_user: "bell",
  waiting_external: "watch",
  paused: "debug-pause",
  complete: "pass",
  blocked: "warning",
  cancelled: "circle-slash",
};
/** Each field's label, and the factor from the unit that the user types to the unit that is stored. */
const BUDGET_FIELDS = {
  turns: [t("Turns"), 1],
  tokens: [t("Tokens"), 1],
  usd: [t("Dollars"), 1],
  seconds: [t("Minutes"), 60],
} as const;

export function GoalBar(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  const [kept, keep] = useDraft<GoalDraft & { objective?: string }>("goal");
  // The edit of a goal that has been replaced is of no use for the next one.
  const draft = kept?.objective === state?.goal?.objective ? kept : undefined;
  const setDraft = (next: GoalDraft | undefined): void => keep(next && { ...next, objective: state?.goal?.objective });
  // A completed goal stays visible until the user sends another message.
  const hasMovedOn = useChat(
    ({ view }) => view?.items.findLast(({ type }) => type === "user" || type === "check")?.type !== "check",
  );
  const now = useNow(isGoalInProgress(state?.goal ?? null));
  if (!state?.goal || state.goal.status === "cancelled" || (state.goal.status === "complete" && hasMovedOn))
    return null;
  const { sessionId } = state;
  const goal: Goal = state.goal;
  const { status, objective, lastCheck, changedTests } = goal;
  const update = (changes: Changes): Promise<unknown> => host.request("goal/update", { sessionId, ...changes });
  const resume = (): Promise<unknown> =>
    goal.isPausedForSpend ? host.request("spend/resume", { sessionId }) : update({ status: "active" });

  if (draft?.isOpen)
    return (
      <GoalForm
        goal={goal}
        fields={draft.fields}
        onChange={setDraft}
        onSave={(changes) => attempt(update(changes).then(() => setDraft(undefined)))}
      />
    );
  return (
    <section className={`goal ${status}`} aria-label={t("Goal")}>
      <div className="row">
        <Icon name={ICONS[status]} />
        <strong className="clipped" title={objective}>
          {objective}
        </strong>
        {status !== "complete" && (
          <>
            {isGoalInProgress(goal) ? (
              <IconButton
                icon="debug-pause"
                label={t("Pause the goal")}
                onClick={() => attempt(update({ status: "paused" }))}
              />
            ) : (
              <IconButton icon="play" label={t("Resume the goal")} onClick={() => attempt(resume())} />
            )}
            <IconButton icon="edit" label={t("Edit the goal")} onClick={() => setDraft({ ...draft, isOpen: true })} />
            <IconButton
              icon="close"
              label={t("Cancel the goal")}
              onClick={() => attempt(update({ status: "cancelled" }))}
            />
          </>
        )}
      </div>
      {status !== "complete" && <progress value={fractionSpent(goal, now)} aria-label={t("Budget spent")} />}
      <small>
        {isCheckDue(state) ? t("Checking…") : t(GOAL_STATUSES[status])}
        {lastCheck && ` · ${verdictOf(lastCheck)}`}
      </small>
      <small>{describeSpend(goal, now)}</small>
      {changedTests.length > 0 && <small className="caution">{t("Changed tests: {0}", changedTests.join(", "))}</small>}
    </section>
  );
}

interface FormProps {
  goal: Goal;
  fields: GoalDraft["fields"];
  onChange: (draft: GoalDraft | undefined) => void;
  onSave: (changes: Changes) => void;
}

function GoalForm({ goal, fields, onChange, onSave }: FormProps): ReactNode {
  useEscape(true, () => onChange(fields && { fields, isOpen: false }));

  function save(form: FormData): void {
    const typed = (name: string): string => (form.get(name) as string).trim();
    const amounts = Object.entries(BUDGET_FIELDS).flatMap(([name, [, unit]]) =>
      typed(name) ? [[name, unit * Number(typed(name))]] : [],
    );
    const criteria = typed("criteria")
      .split("\n")
      .filter((line) => line.trim());
    onSave({
      objective: typed("objective"),
      criteria,
      check: typed("check") || null,
      budget: Object.fromEntries(amounts) as GoalBudget,
    });
  }
  return (
    <form
      className="goal"
      aria-label={t("Edit the goal")}
      onChange={({ currentTarget }) =>
        onChange({ fields: Object.fromEntries(new FormData(currentTarget)) as Record<string, string>, isOpen: true })
      }
      onSubmit={(event) => {
        event.preventDefault();
        save(new FormData(event.currentTarget));
      }}
    >
      <label>
        {t("Objective")}
        <textarea
          name="objective"
          required
          autoFocus={document.hasFocus()}
          defaultValue={fields?.objective ?? goal.objective}
        />
      </label>
      <label>
        {t("Criteria, one on each line")}
        <textarea name="criteria" defaultValue={fields?.criteria ?? goal.criteria.join("\n")} />
      </label>
      <label>
        {t("Check")}
        <input
          name="check"
          defaultValue={fields?.check ?? goal.check ?? ""}
          placeholder={t("If empty, a model judges")}
        />
      </label>
      <div className="budget">
        {Object.entries(BUDGET_FIELDS).map(([name, [label, unit]]) => {
          const amount = goal.budget[name as keyof GoalBudget];
          return (
            <label key={name}>
              {label}
              <input
                name={name}
                type="number"
                min={0}
                step="any"
                defaultValue={fields?.[name] ?? (amount && amount / unit)}
                placeholder={name === "usd" ? t("Default") : t("No limit")}
              />
            </label>
          );
        })}
      </div>
      <div className="row">
        <button className="primary">{t("Save")}</button>
        <button type="button" onClick={() => onChange(undefined)}>
          {t("Cancel")}
        </button>
      </div>
    </form>
  );
}

function verdictOf({ judged, passed }: NonNullable<Goal["lastCheck"]>): string {
  if (judged) return passed ? t("judged met by a model") : t("judged not met by a model");
  return passed ? t("check passed") : t("check failed");
}

/** Returns the fraction that is spent of whichever limit is closest to running out. */
function fractionSpent(goal: Goal, now: number): number {
  const spent = spentAt(goal, now);
  const shares = Object.entries(goal.budget).map(([part, limit]) =>
    limit ? spent[part as keyof GoalBudget] / limit : 1,
  );
  return Math.min(1, Math.max(0, ...shares));
}
