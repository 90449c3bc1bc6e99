// Scheduled triggers. Croner only computes the times. This file does the waiting, against a stored time, so that missed
// times fire once.

import { Cron } from "croner";
import type { TriggerSource } from "../../../../../shared/features/triggers/settings";
import { messageOf, TillerError } from "../../../../../shared/protocol/errors";
import type { Result } from "../../../../../shared/protocol/methods";
import { lastResumedAt } from "../pauses";
import { sleepUntil, type SourceContext } from "./source-task";

const LATE_AFTER_MS = 60_000;
const SHOWN_TIMES = 3;

type Schedule = Pick<TriggerSource, "cron" | "at" | "timezone">;

interface Progress {
  /** The cron expression and time zone. If they change, the schedule starts afresh. */
  plan: string;
  /** Everything up to this time has fired. */
  through: number;
}

export async function runSchedule({ services, name, source, signal, show, emit }: SourceContext): Promise<void> {
  const { cron, at, timezone, text, thread } = source;
  const times = timesOf(source);
  if (!text?.trim()) throw invalid("Give it a `text`: what to do.");
  const once = times.getOnce();
  const { documents } = services.store;
  const key = JSON.stringify(["schedule", name, at]);
  const plan = JSON.stringify([cron, timezone]);
  const stored = await documents.get<Progress>(key);
  let through = once ? 0 : Date.now();
  if (stored?.plan === plan) through = stored.through;
  const resumedAt = await lastResumedAt(services.store, name);
  if (!once) through = Math.max(through, resumedAt);
  else if (stored && !through && once.getTime() < resumedAt) return show("Its time passed while it was paused");
  await documents.put(key, { plan, through });

  for (;;) {
    const hasFiredOnce = once && through;
    const next = hasFiredOnce ? null : (once ?? times.nextRun(new Date(through)));
    if (!next) return show(`Fired for the last time at ${formatUtc(new Date(through))}`);
    show(`Fires at ${formatUtc(next)}`);
    await sleepUntil(next.getTime(), signal);
    if (signal.aborted) return;

    const latest = once ?? times.previousRuns(1, new Date())[0] ?? next;
    const due = latest > next ? latest : next;
    const isLate = due > next || Date.now() - due.getTime() > LATE_AFTER_MS;
    const note = isLate ? `\n\n(This comes late: it has been due since ${next.toISOString()}.)` : "";
    await emit({ id: due.toISOString(), type: "schedule", threadId: thread, text: text + note });
    through = due.getTime();
    await documents.put(key, { plan, through });
  }
}

export function checkSchedule(schedule: Schedule): Result<"trigger/checkSchedule"> {
  const timezone = schedule.timezone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone;
  try {
    const times = timesOf(schedule);
    const once = times.getOnce();
    const nextTimes = (once ? [once] : times.nextRuns(SHOWN_TIMES)).map((time) => time.getTime());
    return { problem: null, nextTimes: nextTimes.filter((time) => time > Date.now()), timezone };
  } catch (error) {
    return { problem: messageOf(error), nextTimes: [], timezone };
  }
}

function timesOf({ cron, at, timezone }: Schedule): Cron {
  const expression = (cron ?? at)?.trim();
  if (!expression || (cron !== undefined && at !== undefined)) throw invalid("Give it either `cron` or `at`.");
  try {
    new Intl.DateTimeFormat("en", { timeZone: timezone });
  } catch {
    throw invalid(`"${timezone}" is not a time zone. Write one such as Europe/Paris.`);
  }
  const advice = at
    ? `"${at}" is not a date with a time, such as 2027-01-05T09:00`
    : `"${cron}" is not a cron expression, such as 0 9 * * 1-5`;
  let times: Cron;
  try {
    times = new Cron(expression, { timezone });
  } catch (error) {
    // Croner's own words help only if they name a field that is wrong.
    throw invalid(
      at || messageOf(error).includes("configuration format")
        ? `${advice}.`
        : `${advice} (${messageOf(error).replace(/^CronPattern: |\.$/g, "")}).`,
    );
  }
  // Croner accepts both a date and a cron expression, so it would not notice that one was given for the other.
  if (Boolean(times.getOnce()) !== Boolean(at)) throw invalid(`${advice}.`);
  if (cron && !times.nextRun(new Date(0))) throw invalid(`"${cron}" never matches any date.`);
  return times;
}

function invalid(message: string): TillerError {
  return new TillerError("invalidSettings", message);
}

function formatUtc(time: Date): string {
  return time
    .toISOString()
    .replace("T", " ")
    .replace(/(:00)?\.\d+Z$/, " UTC");
}
