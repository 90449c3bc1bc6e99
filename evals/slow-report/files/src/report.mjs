/** Customers who have paid for something, those who spent most first. Ties keep the order of `customers`. */
export function spendingReport(customers, orders, refunds) {
  return customers
    .map((customer) => {
      const kept = orders
        .filter((order) => order.customerId === customer.id)
        .filter((order) => !refunds.some((refund) => refund.orderId === order.id));
      return { name: customer.name, orders: kept.length, cents: kept.reduce((sum, order) => sum + order.cents, 0) };
    })
    .filter((row) => row.orders > 0)
    .sort((a, b) => b.cents - a.cents);
}
