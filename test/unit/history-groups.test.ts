import assert from "node:assert/strict";
import { groupSessions } from "../../extension/chat/webview/history/groups";

describe("the history's groups", () => {
  it("go by calendar days, after the sessions that run and the pinned ones", () => {
    const at = (title, time, more = {}) => ({ title, status: "idle", activeAt: new Date(time).getTime(), ...more });
    const sessions = [
      at("running", "2026-01-01T12:00", { status: "running", pinned: true }),
      at("pinned", "2026-01-01T12:00", { pinned: true }),
      at("just now", "2026-03-10T00:01"),
      at("two minutes earlier", "2026-03-09T23:59"),
      at("last week", "2026-03-03T00:00"),
      at("last month", "2026-03-02T23:59"),
      at("this year", "2026-01-15T12:00"),
      at("a year before", "2025-01-15T12:00"),
    ];
    const groups = groupSessions(sessions, new Date("2026-03-10T00:05"), "en");
    assert.deepEqual(
      groups.map(({ heading, sessions }) => `${heading}: ${sessions.map(({ title }) => title).join()}`),
      [
        "In progress: running",
        "Pinned: pinned",
        "Today: just now",
        "Yesterday: two minutes earlier",
        "Last 7 days: last week",
        "Last 30 days: last month",
        "January 2026: this year",
        "January 2025: a year before",
      ],
    );
  });
});
