import { t } from "../../state/language";
import { shortNumber } from "../../state/wording";
import type { ModelInfo } from "./protocol";

/** Returns text such as "200K tokens · $3 / $15". */
export function describeModel({ contextWindow, isWindowEstimate, price, isPriceEstimate }: ModelInfo): string {
  const window = contextWindow && t("{0} tokens", `${isWindowEstimate ? "≈" : ""}${shortNumber(contextWindow)}`);
  const rates = price?.output && `${isPriceEstimate ? "≈" : ""}${dollars(price.input)} / ${dollars(price.output)}`;
  return [window, rates].filter(Boolean).join(" · ");
}

function dollars(amount: number): string {
  return `$${amount.toFixed(Number.isInteger(amount) ? 0 : 2)}`;
}
