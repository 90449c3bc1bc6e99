import { t } from "../../page/webview/l10n";

/** After this long without a word from the provider, the user is offered another try. */
export const LONG_WAIT_SECONDS = 30;

export function secondsSince(time: number, now: number): number {
  return Math.max(0, Math.floor((now - time) / 1000));
}

/** It keeps the seconds for the first hour, so that a clock is seen to run. */
export function describeWait(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${t("{0} h", Math.floor(minutes / 60))} ${t("{0} min", minutes % 60)}`;
  return minutes ? `${t("{0} min", minutes)} ${t("{0} s", seconds % 60)}` : t("{0} s", seconds);
}
