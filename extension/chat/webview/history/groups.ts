import type { SessionSummary } from "../../../../shared/protocol/session";
import { isActive } from "../../../../shared/state/status";
import { t } from "../../../page/webview/l10n";

export interface Group {
  heading: string;
  sessions: SessionSummary[];
}

/** Groups sessions that are in the server's order. Days are the user's calendar days, which need not have 24 hours. */
export function groupSessions(sessions: SessionSummary[], now: Date, language: string): Group[] {
  const daysAgo = (days: number): number => new Date(now.getFullYear(), now.getMonth(), now.getDate() - days).getTime();
  const months = new Intl.DateTimeFormat(language, { year: "numeric", month: "long" });

  function headingOf({ status, pinned, activeAt }: SessionSummary): string {
    if (isActive(status)) return t("In progress");
    if (pinned) return t("Pinned");
    if (activeAt >= daysAgo(0)) return t("Today");
    if (activeAt >= daysAgo(1)) return t("Yesterday");
    if (activeAt >= daysAgo(7)) return t("Last 7 days");
    if (activeAt >= daysAgo(30)) return t("Last 30 days");
    return months.format(activeAt);
  }

  const groups = new Map<string, Group>();
  for (const session of sessions) {
    const heading = headingOf(session);
    const group = groups.get(heading) ?? { heading, sessions: [] };
    group.sessions.push(session);
    groups.set(heading, group);
  }
  return [...groups.values()];
}
