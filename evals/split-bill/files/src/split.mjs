/** `total` is in cents, and `weights` are whole numbers, of which some may be 0. Returns a share for each weight. */
export function splitBill(total, weights) {
  const sum = weights.reduce((a, b) => a + b, 0);
  if (sum <= 0) throw new RangeError("Somebody has to pay.");
  return weights.map((weight) => Math.round((total * weight) / sum));
}
