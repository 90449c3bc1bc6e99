const MONTHS = { monthly: 1, quarterly: 3, yearly: 12 };

/** The next `count` billing days after `start`. Days are written as YYYY-MM-DD. */
export function renewals(start, plan, count) {
  const [year, month, day] = start.split("-").map(Number);
  const days = [];
  while (days.length < count) {
    const due = month - 1 + MONTHS[plan] * (days.length + 1);
    const lastDay = new Date(Date.UTC(year, due + 1, 0)).getUTCDate();
    const date = new Date(Date.UTC(year, due, Math.min(day, lastDay)));
    days.push(date.toISOString().slice(0, 10));
  }
  return days;
}
