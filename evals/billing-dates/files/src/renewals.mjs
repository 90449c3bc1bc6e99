const MONTHS = { monthly: 1, quarterly: 3, yearly: 12 };

/** The next `count` billing days after `start`. Days are written as YYYY-MM-DD. */
export function renewals(start, plan, count) {
  const date = new Date(start);
  const days = [];
  while (days.length < count) {
    date.setMonth(date.getMonth() + MONTHS[plan]);
    days.push(date.toISOString().slice(0, 10));
  }
  return days;
}
