/** `total` is in cents, and `weights` are whole numbers, of which some may be 0. Returns a share for each weight. */
export function splitBill(total, weights) {
  const sum = weights.reduce((a, b) => a + b, 0);
  if (sum <= 0) throw new RangeError("Somebody has to pay.");
  if (total < 0) return splitBill(-total, weights).map((share) => 0 - share);
  const shares = weights.map((weight) => Math.floor((total * weight) / sum));
  const left = total - shares.reduce((a, b) => a + b, 0);
  const lost = (index) => (total * weights[index]) % sum;
  for (const index of [...weights.keys()].sort((a, b) => lost(b) - lost(a)).slice(0, left)) shares[index]++;
  return shares;
}
