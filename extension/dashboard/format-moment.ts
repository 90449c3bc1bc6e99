import * as vscode from "vscode";

const SOON_MS = 6 * 86_400_000;

/** A time that is still to come, with as much of its date as tells it apart. */
export function formatMoment(at: number): string {
  const time = new Date(at);
  const isToday = time.toDateString() === new Date().toDateString();
  const isSoon = at - Date.now() < SOON_MS;
  const format: Intl.DateTimeFormatOptions = isSoon
    ? { weekday: isToday ? undefined : "short", hour: "numeric", minute: "2-digit" }
    : { dateStyle: "medium", timeStyle: "short" };
  return time.toLocaleString(vscode.env.language, format);
}
