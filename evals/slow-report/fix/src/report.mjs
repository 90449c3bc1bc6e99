/** Customers who have paid for something, those who spent most first. Ties keep the order of `customers`. */
export function spendingReport(customers, orders, refunds) {
  const refunded = new Set(refunds.map((refund) => refund.orderId));
  const totals = new Map();
  for (const { id, customerId, cents } of orders) {
    if (refunded.has(id)) continue;
    const total = totals.get(customerId) ?? { orders: 0, cents: 0 };
    totals.set(customerId, { orders: total.orders + 1, cents: total.cents + cents });
  }
  return customers
    .filter(({ id }) => totals.has(id))
    .map(({ id, name }) => ({ name, ...totals.get(id) }))
    .sort((a, b) => b.cents - a.cents);
}
