import { useEffect, useState, type ReactNode } from "react";
import type { TriggerSource } from "../../../../shared/features/triggers/settings";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { Icon } from "../../../page/webview/controls";
import { t, translateMessage } from "../../../page/webview/l10n";
import { WithCode } from "../../../page/webview/with-code";
import { ChoiceField, TextField } from "../forms/fields";
import { host } from "./host";

const DEBOUNCE_MS = 150;
const ONCE = "once";
const CUSTOM = "custom";
const PRESETS: Record<string, string> = {
  "0 * * * *": t("Every hour"),
  "0 9 * * *": t("Every day at 9:00"),
  "0 9 * * 1-5": t("Weekdays at 9:00"),
  "0 9 * * 1": t("Mondays at 9:00"),
};

interface Props {
  source: TriggerSource;
  onChange: (changes: TriggerSource) => void;
}

export function ScheduleFields({ source, onChange }: Props): ReactNode {
  const { cron, at, timezone } = source;
  const [isCustom, setCustom] = useState(false);
  const repeat = !isCustom && cron && Object.hasOwn(PRESETS, cron) ? cron : CUSTOM;

  function choose(choice = CUSTOM): void {
    setCustom(choice === CUSTOM);
    if (choice === ONCE) onChange({ cron: undefined, at: "" });
    else onChange({ cron: choice === CUSTOM ? (cron ?? "") : choice, at: undefined });
  }

  return (
    <>
      <div className="columns">
        <ChoiceField
          label={t("Repeat")}
          value={at === undefined ? repeat : ONCE}
          choices={{ ...PRESETS, [CUSTOM]: t("Custom"), [ONCE]: t("Once") }}
          onChange={choose}
        />
        {at === undefined ? (
          <TextField label={t("Cron expression")} value={cron} onChange={(typed = "") => onChange({ cron: typed })} />
        ) : (
          <TextField
            label={t("Date and time")}
            hint={`${new Date().getFullYear()}-12-31T09:00`}
            value={at}
            onChange={(typed = "") => onChange({ at: typed })}
          />
        )}
        <TextField
          label={t("Time zone")}
          hint={t("This machine's")}
          value={timezone}
          onChange={(typed) => onChange({ timezone: typed })}
        />
      </div>
      <NextTimes cron={cron} at={at} timezone={timezone} />
    </>
  );
}

/** The server checks the schedule, because it is the server that will follow it. */
function NextTimes({ cron, at, timezone }: Pick<TriggerSource, "cron" | "at" | "timezone">): ReactNode {
  const [checked, setChecked] = useState<Result<"trigger/checkSchedule">>();
  useEffect(() => {
    let isWanted = true;
    const timer = window.setTimeout(() => {
      void host
        .checkSchedule({ cron, at, timezone })
        .catch((error: unknown) => ({ problem: messageOf(error), nextTimes: [], timezone: "" }))
        .then((result) => {
          if (isWanted) setChecked(result);
        });
    }, DEBOUNCE_MS);
    return () => {
      isWanted = false;
      window.clearTimeout(timer);
    };
  }, [cron, at, timezone]);

  const isEmpty = !(cron ?? at)?.trim();
  return (
    <p className="activity" role="status">
      {isEmpty && at === undefined && t("Five fields: minute, hour, day of the month, month, and day of the week.")}
      {!isEmpty && checked && (
        <>
          <Icon name={checked.nextTimes.length ? "check" : "warning"} />
          <span>
            <WithCode text={checked.problem ? translateMessage(checked.problem) : describeTimes(checked)} />
          </span>
        </>
      )}
    </p>
  );
}

function describeTimes({ nextTimes, timezone: timeZone }: Result<"trigger/checkSchedule">): string {
  if (!nextTimes.length) return t("That time has passed. If the source has not fired for it yet, it fires at once.");
  const times = nextTimes.map((at) => {
    const time = new Date(at);
    return time.toLocaleString(document.documentElement.lang, {
      timeZone,
      year: time.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
      weekday: "short",
      month: "short",
      day: "numeric",
      hour: "numeric",
      minute: "2-digit",
      second: time.getSeconds() ? "2-digit" : undefined,
    });
  });
  return t("Next: {0} ({1})", times.join(" · "), timeZone);
}
